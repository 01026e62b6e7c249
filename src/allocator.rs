//! The allocator that the command uses.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

/// mimalloc, but on Linux a large block is a mapping of its own, on huge pages.
///
/// Faulting in a table page by page can take as long as filling it, and such a mapping grows
/// without being copied. Small runs touch no huge page, and so pay for none.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: passlog::Allocator = passlog::Allocator;
/// # assert_eq!(vec![7u8; 1 << 22].iter().rev().next(), Some(&7));
/// ```
pub struct Allocator;

impl Allocator {
    /// How many bytes of address space this process may have, if `ulimit -v` or the like says so.
    pub fn cap() -> Option<usize> {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the pointer is to a live local.
        unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
    }

    /// Puts small blocks on huge pages too, from now on. That suits a process that solves one large
    /// program, and costs it some megabytes.
    pub fn favour_speed() {
        #[cfg(target_os = "linux")]
        {
            // mimalloc hands out small blocks from one mapping of this size.
            const ARENA: usize = 1 << 30;
            let within = std::ptr::from_ref(&*std::hint::black_box(Box::new(0u8))).cast_mut();
            advise(within.map_addr(|at| at - at % HUGE_PAGE), ARENA);
        }
    }
}

#[cfg(target_os = "linux")]
fn advise(start: *mut u8, size: usize) {
    // SAFETY: both are only advice. The first undoes mimalloc's, which is for the whole process.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 0usize, 0usize, 0usize, 0usize);
        libc::madvise(start.cast(), size, libc::MADV_HUGEPAGE);
    }
}

// SAFETY: a block goes back to where it came from, since its layout says where that is.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { if is_large(layout) { Large.alloc(layout) } else { MiMalloc.alloc(layout) } }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe {
            if is_large(layout) {
                Large.alloc_zeroed(layout)
            } else {
                MiMalloc.alloc_zeroed(layout)
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe {
            if is_large(layout) {
                Large.dealloc(block, layout)
            } else {
                MiMalloc.dealloc(block, layout)
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            match (is_large(old), is_large(new)) {
                (false, false) => MiMalloc.realloc(block, old, size),
                (true, true) => Large.realloc(block, old, size),
                _ => {
                    let moved = self.alloc(new);
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, old.size().min(size));
                        self.dealloc(block, old);
                    }
                    moved
                }
            }
        }
    }
}

const HUGE_PAGE: usize = 2 << 20;

#[inline]
fn is_large(layout: Layout) -> bool {
    layout.size() >= HUGE_PAGE && layout.align() <= 4096
}

#[cfg(not(target_os = "linux"))]
use mimalloc::MiMalloc as Large;

#[cfg(target_os = "linux")]
struct Large;

// SAFETY: each block is a private mapping of its own, which starts zeroed and on a page.
#[cfg(target_os = "linux")]
unsafe impl GlobalAlloc for Large {
    #[cold]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = layout.size().next_multiple_of(HUGE_PAGE);
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        unsafe {
            let mapping = libc::mmap(std::ptr::null_mut(), size, access, kind, -1, 0);
            if mapping == libc::MAP_FAILED {
                return std::ptr::null_mut();
            }
            advise(mapping.cast(), size);
            mapping.cast()
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { self.alloc(layout) }
    }

    #[cold]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { libc::munmap(block.cast(), layout.size().next_multiple_of(HUGE_PAGE)) };
    }

    #[cold]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        let [old, new] = [old.size(), size].map(|size| size.next_multiple_of(HUGE_PAGE));
        let mapping = unsafe { libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE) };
        if mapping == libc::MAP_FAILED { std::ptr::null_mut() } else { mapping.cast() }
    }
}
