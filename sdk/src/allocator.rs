//! A faster allocator for policies, which the feature `allocator` switches on.
//!
//! Every text and list that crosses the WIT is an allocation of its own, so a policy makes and frees
//! a great many small blocks. A general allocator searches for each and merges it with its
//! neighbours, and in the sandbox every step of that pays for fuel and a bounds check. This one keeps
//! a list of free blocks for each small size, and leaves larger blocks to a general one.
//!
//! The price is that memory which once held small blocks is reused only for blocks of that size.

#![expect(unsafe_code, reason = "an allocator hands out raw memory")]

#[cfg(not(target_family = "wasm"))]
use std::alloc::System as General;
use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr;

// Rust's own allocator for Wasm is an older dlmalloc, which cannot work in a memory of fixed size.
#[cfg(target_family = "wasm")]
use dlmalloc::GlobalDlmalloc as General;

/// The size of a small block is a multiple of this, and so is its address.
const STEP: usize = 16;
const LARGEST_SMALL_BLOCK: usize = 512;
/// Small blocks are cut from slabs, which are never freed.
const SLAB: Layout = match Layout::from_size_align(32 << 10, STEP) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: Allocator = Allocator::new();

// SAFETY: a policy has one thread. The sandbox refuses shared memory.
#[cfg(target_family = "wasm")]
unsafe impl Sync for Allocator {}

struct Allocator {
    /// For each size, the latest block that was freed, or null. A free block starts with a pointer
    /// to the next one.
    free_lists: [Cell<*mut u8>; LARGEST_SMALL_BLOCK / STEP],
    /// The part of the latest slab that has never been handed out.
    unused_start: Cell<*mut u8>,
    unused_bytes: Cell<usize>,
}

impl Allocator {
    const fn new() -> Self {
        Self {
            free_lists: [const { Cell::new(ptr::null_mut()) }; _],
            unused_start: Cell::new(ptr::null_mut()),
            unused_bytes: Cell::new(0),
        }
    }

    /// `None` if the block is not a small one.
    fn free_list(&self, layout: Layout) -> Option<&Cell<*mut u8>> {
        if layout.align() > STEP {
            return None;
        }
        self.free_lists.get(layout.size().wrapping_sub(1) / STEP)
    }

    /// A new block for this many bytes, or null if memory has run out.
    #[inline(never)]
    fn cut_block(&self, bytes: usize) -> *mut u8 {
        let bytes = bytes.next_multiple_of(STEP);
        if self.unused_bytes.get() < bytes {
            // SAFETY: the layout is not empty.
            let slab = unsafe { General.alloc(SLAB) };
            if slab.is_null() {
                return slab;
            }
            self.unused_start.set(slab);
            self.unused_bytes.set(SLAB.size());
        }
        self.unused_bytes.set(self.unused_bytes.get() - bytes);
        self.unused_start.replace(self.unused_start.get().wrapping_add(bytes))
    }
}

// SAFETY: a small block is aligned to `STEP` and is at least as large as was asked for. It is on a
// list only between `dealloc` and the `alloc` that takes it off. Other blocks are `General`'s.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(free_list) = self.free_list(layout) else {
            // SAFETY: the caller vouches for the layout.
            return unsafe { General.alloc(layout) };
        };
        let block = free_list.get();
        if block.is_null() {
            return self.cut_block(layout.size());
        }
        // SAFETY: `dealloc` wrote a pointer at the start of the block.
        free_list.set(unsafe { block.cast::<*mut u8>().read() });
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.free_list(layout) {
            // SAFETY: the caller has given the block up, and it is large and aligned enough.
            Some(free_list) => unsafe { block.cast::<*mut u8>().write(free_list.replace(block)) },
            // SAFETY: with this layout, it came from `General`.
            None => unsafe { General.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block, and for the new size with the old alignment. The
        // copy is no longer than either block.
        unsafe {
            let new_layout = Layout::from_size_align_unchecked(new_size, layout.align());
            match (self.free_list(layout), self.free_list(new_layout)) {
                // A large block can often grow where it lies.
                (None, None) => General.realloc(block, layout, new_size),
                (Some(old), Some(new)) if ptr::eq(old, new) => block,
                _ => {
                    let moved = self.alloc(new_layout);
                    if !moved.is_null() {
                        ptr::copy_nonoverlapping(block, moved, layout.size().min(new_size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Block {
        start: *mut u8,
        layout: Layout,
        filler: u8,
    }

    impl Block {
        fn fill(&self) {
            // SAFETY: the block is live, and has this size.
            unsafe { self.start.write_bytes(self.filler, self.layout.size()) };
        }

        fn is_intact(&self) -> bool {
            // SAFETY: the block is live, and `fill` has written all of it.
            let bytes = unsafe { std::slice::from_raw_parts(self.start, self.layout.size()) };
            bytes.iter().all(|&byte| byte == self.filler)
        }
    }

    #[test]
    fn blocks_are_aligned_and_keep_their_contents() {
        let (allocator, mut rng) = (Allocator::new(), fastrand::Rng::with_seed(1));
        let mut live: Vec<Block> = Vec::new();
        for _ in 0..20_000 {
            let size = rng.usize(1..2 * LARGEST_SMALL_BLOCK);
            let layout = Layout::from_size_align(size, 1 << rng.u8(..7)).unwrap();
            // SAFETY: the layout is not empty.
            let start = unsafe { allocator.alloc(layout) };
            assert!(start.addr().is_multiple_of(layout.align()));
            let block = Block { start, layout, filler: rng.u8(..) };
            block.fill();
            live.push(block);

            let mut block = live.swap_remove(rng.usize(..live.len()));
            assert!(block.is_intact());
            if rng.bool() {
                // SAFETY: the block is live, and is not used again.
                unsafe { allocator.dealloc(block.start, block.layout) };
                continue;
            }
            let new_size = rng.usize(1..2 * LARGEST_SMALL_BLOCK);
            let resized = |size| Layout::from_size_align(size, block.layout.align()).unwrap();
            let (kept, whole) = (resized(new_size.min(block.layout.size())), resized(new_size));
            // SAFETY: the block is live, and the size is not zero.
            block.start = unsafe { allocator.realloc(block.start, block.layout, new_size) };
            block.layout = kept;
            assert!(block.is_intact());
            block.layout = whole;
            block.fill();
            live.push(block);
        }
        assert!(live.iter().all(Block::is_intact));
    }

    #[test]
    fn a_freed_block_is_used_again() {
        let (allocator, layout) = (Allocator::new(), Layout::new::<[u8; 20]>());
        // SAFETY: the layout is not empty, and the first block is not used once it is freed.
        unsafe {
            let first = allocator.alloc(layout);
            allocator.dealloc(first, layout);
            assert_eq!(allocator.alloc(Layout::new::<[u8; 32]>()), first);
        }
    }
}
