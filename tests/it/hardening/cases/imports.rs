//! Every function that a module may import, and what its parameters mean.

use Parameter::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parameter {
    Descriptor,
    Flags,
    /// A number of 64 bits.
    Wide,
    /// A call's number, or a time short enough to wait for, in 64 bits.
    Small,
    /// Where the host puts this many bytes.
    Out(u32),
    /// Two parameters: a pointer to a path, and its length.
    Path,
    /// Two: a pointer to JSON, and its length.
    Json,
    /// Two: a pointer to a buffer, and the most that the host may put there.
    Room,
    /// Two: a pointer to an I/O vector, and how many buffers it has.
    Vector,
    /// A pointer to subscriptions.
    Polled,
}

pub struct Import {
    pub module: &'static str,
    pub name: &'static str,
    pub parameters: &'static [Parameter],
}

impl Import {
    /// For each of its WebAssembly parameters, whether that has 64 bits.
    pub fn widths(&self) -> Vec<bool> {
        let widths = |parameter: &Parameter| match parameter {
            Path | Json | Room | Vector => vec![false; 2],
            _ => vec![matches!(parameter, Wide | Small)],
        };
        self.parameters.iter().flat_map(widths).collect()
    }

    pub fn has_wide_result(&self) -> bool {
        matches!(self.name, "call_start" | "call_wait")
    }

    pub fn has_result(&self) -> bool {
        !matches!(self.name, "reply" | "call_cancel" | "output" | "fail" | "proc_exit")
    }
}

const fn ours(name: &'static str, parameters: &'static [Parameter]) -> Import {
    Import { module: "strategy_v1", name, parameters }
}

const fn wasi(name: &'static str, parameters: &'static [Parameter]) -> Import {
    Import { module: "wasi_snapshot_preview1", name, parameters }
}

pub const IMPORTS: &[Import] = &[
    ours("dispatch", &[Json]),
    ours("call_start", &[Json]),
    ours("call_wait", &[Small, Out(4)]),
    ours("call_cancel", &[Small]),
    ours("reply", &[Out(2)]),
    ours("output", &[Json]),
    ours("fail", &[Json]),
    wasi("args_get", &[Out(4), Out(1)]),
    wasi("args_sizes_get", &[Out(4), Out(4)]),
    wasi("clock_res_get", &[Flags, Out(8)]),
    wasi("clock_time_get", &[Flags, Wide, Out(8)]),
    wasi("environ_get", &[Out(0), Out(0)]),
    wasi("environ_sizes_get", &[Out(4), Out(4)]),
    wasi("fd_advise", &[Descriptor, Wide, Wide, Flags]),
    wasi("fd_allocate", &[Descriptor, Wide, Wide]),
    wasi("fd_close", &[Descriptor]),
    wasi("fd_datasync", &[Descriptor]),
    wasi("fd_fdstat_get", &[Descriptor, Out(24)]),
    wasi("fd_fdstat_set_flags", &[Descriptor, Flags]),
    wasi("fd_fdstat_set_rights", &[Descriptor, Wide, Wide]),
    wasi("fd_filestat_get", &[Descriptor, Out(64)]),
    wasi("fd_filestat_set_size", &[Descriptor, Wide]),
    wasi("fd_filestat_set_times", &[Descriptor, Wide, Wide, Flags]),
    wasi("fd_pread", &[Descriptor, Vector, Wide, Out(4)]),
    wasi("fd_prestat_dir_name", &[Descriptor, Room]),
    wasi("fd_prestat_get", &[Descriptor, Out(8)]),
    wasi("fd_pwrite", &[Descriptor, Vector, Wide, Out(4)]),
    wasi("fd_read", &[Descriptor, Vector, Out(4)]),
    wasi("fd_readdir", &[Descriptor, Room, Wide, Out(4)]),
    wasi("fd_renumber", &[Descriptor, Descriptor]),
    wasi("fd_seek", &[Descriptor, Wide, Flags, Out(8)]),
    wasi("fd_sync", &[Descriptor]),
    wasi("fd_tell", &[Descriptor, Out(8)]),
    wasi("fd_write", &[Descriptor, Vector, Out(4)]),
    wasi("path_create_directory", &[Descriptor, Path]),
    wasi("path_filestat_get", &[Descriptor, Flags, Path, Out(64)]),
    wasi("path_filestat_set_times", &[Descriptor, Flags, Path, Wide, Wide, Flags]),
    wasi("path_link", &[Descriptor, Flags, Path, Descriptor, Path]),
    wasi("path_open", &[Descriptor, Flags, Path, Flags, Wide, Wide, Flags, Out(4)]),
    wasi("path_readlink", &[Descriptor, Path, Room, Out(4)]),
    wasi("path_remove_directory", &[Descriptor, Path]),
    wasi("path_rename", &[Descriptor, Path, Descriptor, Path]),
    wasi("path_symlink", &[Path, Descriptor, Path]),
    wasi("path_unlink_file", &[Descriptor, Path]),
    wasi("poll_oneoff", &[Polled, Out(32), Flags, Out(4)]),
    wasi("proc_exit", &[Flags]),
    wasi("proc_raise", &[Flags]),
    wasi("random_get", &[Room]),
    wasi("sched_yield", &[]),
    wasi("sock_accept", &[Descriptor, Flags, Out(4)]),
    wasi("sock_recv", &[Descriptor, Vector, Flags, Out(4), Out(2)]),
    wasi("sock_send", &[Descriptor, Vector, Flags, Out(4)]),
    wasi("sock_shutdown", &[Descriptor, Flags]),
];
