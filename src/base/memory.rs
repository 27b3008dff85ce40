//! How much more memory this process may take.

use std::fs::read_to_string;

use rustix::process::{Resource, getrlimit};

/// The least of the machine's memory with its swap, the container's, and what `ulimit` leaves.
pub(crate) fn available() -> u64 {
    let about = read_to_string("/proc/meminfo").unwrap_or_default();
    let swap = kilobytes(&about, "SwapTotal:").unwrap_or(0);
    let machine = installed().map(|total| total + swap);
    let container = read_to_string("/sys/fs/cgroup/memory.max").ok();
    let container = container.and_then(|most| most.trim().parse().ok());
    let limits = [machine, container, left_for_data(), left_of(Resource::As, "VmSize:")];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

#[allow(unsafe_code)]
fn installed() -> Option<u64> {
    // SAFETY: `sysconf` only gives a number.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    Some(u64::try_from(pages).ok()? * u64::try_from(size).ok()?)
}

/// What `ulimit -d` leaves, if it is set. It counts every writable mapping, even one never touched.
pub(crate) fn left_for_data() -> Option<u64> {
    left_of(Resource::Data, "VmData:")
}

fn left_of(resource: Resource, field: &str) -> Option<u64> {
    let limit = getrlimit(resource).current?;
    let status = read_to_string("/proc/self/status").unwrap_or_default();
    Some(limit.saturating_sub(kilobytes(&status, field).unwrap_or(0)))
}

/// A field of a file in `/proc` that is given in kB, as bytes. Other systems than Linux have none.
fn kilobytes(text: &str, field: &str) -> Option<u64> {
    let line = text.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
}
