//! A cap on memory goes as far as it can, and reaching it is an error like any other.

use std::alloc::{GlobalAlloc, Layout};

use passlog::Allocator;

/// It runs ahead of `main`, since Rust allocates before that.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = spare_address_space;

/// Under `ulimit -v`, address space counts though it is never touched, and the allocators would set
/// aside 1 GiB, and 64 MiB for each thread.
#[cfg(target_os = "linux")]
extern "C" fn spare_address_space() {
    const ARENA_KIB: libc::c_long = 64 << 10;
    if Allocator::cap().is_some() {
        // SAFETY: both only change settings, and there is no other thread yet.
        unsafe {
            libmimalloc_sys::mi_option_set(libmimalloc_sys::mi_option_arena_reserve, ARENA_KIB);
            #[cfg(target_env = "gnu")]
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

/// [`Allocator`], but it ends the process with a message where that would fail.
pub struct Memory;

#[inline]
fn given(block: *mut u8) -> *mut u8 {
    if block.is_null() { exhausted() } else { block }
}

#[cold]
fn exhausted() -> ! {
    const MESSAGE: &str =
        "error: out of memory; if the input is small, a rule may be running away\n";
    // SAFETY: the pointer and the length are those of the text. Neither call allocates.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(1)
    }
}

// SAFETY: each call is handed on as it is.
unsafe impl GlobalAlloc for Memory {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        given(unsafe { Allocator.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        given(unsafe { Allocator.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { Allocator.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        given(unsafe { Allocator.realloc(block, old, size) })
    }
}
