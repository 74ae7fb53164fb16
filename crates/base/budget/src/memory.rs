//! How much memory is in use. The allocator of glibc keeps freed pages resident, and those must not count against the
//! next check.

use std::sync::atomic::{AtomicU64, Ordering};

/// The resident bytes of child processes, which count towards the limit. Whoever starts one keeps it current.
pub static CHILD_MEMORY: AtomicU64 = AtomicU64::new(0);

/// The resident bytes of this process and its children.
pub(crate) fn resident() -> u64 {
    let own = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64);
    own + CHILD_MEMORY.load(Ordering::Relaxed)
}

/// The same, but above `enough`, freed pages are given back first.
pub(crate) fn in_use(enough: u64) -> u64 {
    let bytes = resident();
    if bytes > enough && give_back_free_pages() { resident() } else { bytes }
}

/// Tells whether there were any. It does not reach those at the end of a thread's heap.
fn give_back_free_pages() -> bool {
    cfg_select! {
        all(target_os = "linux", target_env = "gnu") => {
            // SAFETY: it takes no pointer, and any thread may call it at any time.
            #[expect(unsafe_code)]
            let released = unsafe { libc::malloc_trim(0) };
            released == 1
        }
        _ => { false }
    }
}

/// Bounds the free pages at the end of each thread's heap to a small part of the limit. Left alone, glibc lets them
/// grow to 64 MiB. Its manual allows this only before other threads start.
pub fn fit_allocator_to(limit: u64) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Ok(spare @ ..0x400_0000) = i32::try_from(limit / 64) {
        // SAFETY: these take no pointers, and only set two sizes. glibc keeps the same ratio between them.
        #[expect(unsafe_code)]
        unsafe {
            libc::mallopt(libc::M_TRIM_THRESHOLD, spare);
            libc::mallopt(libc::M_MMAP_THRESHOLD, spare / 2);
        }
    }
    _ = limit;
}
