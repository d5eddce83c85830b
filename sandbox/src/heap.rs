//! The C library's heap in a template and its guests.
//!
//! A script writes to most pages of the heap that its guest inherits, if only to count references. One copy of them
//! all, into huge pages, is quicker than a page fault for each.

use std::{fs, ptr, sync::OnceLock};

const HUGE_PAGE: usize = 2 << 20;
/// For what the job itself allocates.
const HEADROOM: usize = 256 << 10;

/// A larger heap is mostly packages' code, of which a job touches little.
const LARGEST_COPY: usize = 12 << 20;

/// Where the heap begins. It is set only if the kernel gives huge pages.
static START: OnceLock<usize> = OnceLock::new();

/// Call it on the only thread, and before the jail hides the files.
pub fn tune() {
    // Memory that is handed back to the kernel costs page faults when it is needed again.
    for (setting, value) in [
        (libc::M_ARENA_MAX, 1),
        (libc::M_TOP_PAD, 8 << 20),
        (libc::M_TRIM_THRESHOLD, 16 << 20),
        (libc::M_MMAP_THRESHOLD, 1 << 20),
    ] {
        // SAFETY: mallopt takes plain integers, and there is one thread so far.
        unsafe { libc::mallopt(setting, value) };
    }
    let setting = |name| fs::read_to_string(format!("/sys/kernel/mm/transparent_hugepage/{name}")).unwrap_or_default();
    if setting("enabled").contains("[never]") || setting("hpage_pmd_size").trim().parse() != Ok(HUGE_PAGE) {
        return;
    }
    let start = end().next_multiple_of(HUGE_PAGE);
    // SAFETY: malloc allows for others who move the break, and goes on from there.
    if unsafe { libc::brk(ptr::with_exposed_provenance_mut(start)) } == 0 {
        _ = START.set(start);
    }
}

fn end() -> usize {
    // SAFETY: with 0 it only reads the break.
    unsafe { libc::sbrk(0) }.expose_provenance()
}

/// The part of the heap that is in use, until the next allocation.
pub struct Extent {
    start: usize,
    used: usize,
    length: usize,
}

impl Extent {
    pub fn now() -> Option<Self> {
        let start = *START.get()?;
        // SAFETY: it only counts.
        let free_at_end = usize::try_from(unsafe { libc::mallinfo() }.keepcost).ok()?;
        let size = end().checked_sub(start)?;
        // The free block begins with its own size.
        let used = size.checked_sub(free_at_end)? + 4 * size_of::<usize>();
        let length = (used + HEADROOM).next_multiple_of(HUGE_PAGE);
        (length <= size.min(LARGEST_COPY)).then_some(Self { start, used, length })
    }

    /// Puts a private copy in its place. If there is no memory for one, the pages stay shared.
    ///
    /// # Safety
    /// The process has one thread, which has not allocated since `now`.
    pub unsafe fn copy(self) {
        let Self { start, used, length } = self;
        let heap = ptr::with_exposed_provenance_mut::<libc::c_void>(start);
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the new mapping overlaps nothing, and has the heap's bytes by the time that it takes its address.
        unsafe {
            let room = libc::mmap(ptr::null_mut(), length + HUGE_PAGE, access, kind, -1, 0);
            if room == libc::MAP_FAILED {
                return;
            }
            let copy = room.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
            libc::madvise(copy, length, libc::MADV_HUGEPAGE);
            libc::memcpy(copy, heap, used);
            libc::mremap(copy, length, length, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, heap);
        }
    }
}
