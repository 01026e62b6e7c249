//! Types. A type is the symbol of its canonical text, so rules compare types with strings.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::symbols::{Symbol, Symbols};

pub type Type = Symbol;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Void,
    Integer(u32),
    Float {
        name: &'static str,
        bits: u32,
    },
    Pointer {
        space: u32,
        to: Option<Type>,
    },
    Vector {
        lanes: u32,
        scalable: bool,
        element: Type,
    },
    Array {
        count: u64,
        element: Type,
    },
    Struct {
        fields: Vec<Type>,
        packed: bool,
    },
    Function {
        result: Type,
        parameters: Vec<Type>,
        variadic: bool,
    },
    Named(Symbol),
    /// `label`, `token`, `metadata` and the like, which have no size.
    Opaque(Symbol),
}

#[derive(Default)]
pub struct Types {
    by_shape: FxHashMap<Shape, Type>,
    shapes: Vec<Option<Shape>>,
    /// What each named type stands for.
    pub(super) bodies: FxHashMap<Type, Type>,
}

impl Types {
    pub fn intern(&mut self, shape: Shape, symbols: &mut Symbols) -> Type {
        if let Some(&known) = self.by_shape.get(&shape) {
            return known;
        }
        let ty = symbols.intern(&spell(&shape, symbols));
        if self.shapes.len() <= ty.index() {
            self.shapes.resize(ty.index() + 1, None);
        }
        self.shapes[ty.index()] = Some(shape.clone());
        self.by_shape.insert(shape, ty);
        ty
    }

    /// The shape of `ty`, seen through its name if it has one.
    pub fn shape(&self, ty: Type) -> &Shape {
        let direct = |ty: Type| self.shapes[ty.index()].as_ref().expect("the reader made the type");
        match direct(ty) {
            named @ Shape::Named(_) => self.bodies.get(&ty).map_or(named, |&body| direct(body)),
            shape => shape,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Type, &Shape)> {
        let known = self.shapes.iter().positions(Option::is_some).map(Type::new);
        known.map(|ty| (ty, self.shape(ty)))
    }

    /// The type of a struct's field or of an array's or vector's element.
    pub fn member(&self, ty: Type, index: i64) -> Option<Type> {
        match self.shape(ty) {
            Shape::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            Shape::Array { element, .. } | Shape::Vector { element, .. } => Some(*element),
            _ => None,
        }
    }

    /// A vector's element type, or else `ty` itself.
    pub fn scalar(&self, ty: Type) -> Type {
        match self.shape(ty) {
            Shape::Vector { element, .. } => *element,
            _ => ty,
        }
    }

    pub fn is_void(&self, ty: Type) -> bool {
        matches!(self.shape(ty), Shape::Void)
    }
}

fn spell(shape: &Shape, symbols: &Symbols) -> String {
    let list = |types: &[Type]| types.iter().map(|&ty| &symbols[ty]).join(", ");
    match shape {
        Shape::Void => "void".into(),
        Shape::Integer(bits) => format!("i{bits}"),
        Shape::Float { name, .. } => (*name).into(),
        Shape::Pointer { space, to } => {
            let space = if *space == 0 { String::new() } else { format!(" addrspace({space})") };
            to.map_or_else(|| format!("ptr{space}"), |to| format!("{}{space}*", &symbols[to]))
        }
        Shape::Vector { lanes, scalable, element } => {
            format!(
                "<{}{lanes} x {}>",
                if *scalable { "vscale x " } else { "" },
                &symbols[*element]
            )
        }
        Shape::Array { count, element } => format!("[{count} x {}]", &symbols[*element]),
        Shape::Struct { fields, packed } => {
            let body =
                if fields.is_empty() { "{}".into() } else { format!("{{ {} }}", list(fields)) };
            if *packed { format!("<{body}>") } else { body }
        }
        Shape::Function { result, parameters, variadic } => {
            let names = parameters.iter().map(|&ty| &symbols[ty]);
            format!("{} ({})", &symbols[*result], names.chain(variadic.then_some("...")).join(", "))
        }
        Shape::Named(text) | Shape::Opaque(text) => symbols[*text].into(),
    }
}
