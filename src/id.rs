/// Declares a distinct type of index.
macro_rules! id {
    ($name:ident) => {
        index_vec::define_index_type! {
            pub struct $name = u32;
            DISABLE_MAX_INDEX_CHECK = true;
        }
    };
}
