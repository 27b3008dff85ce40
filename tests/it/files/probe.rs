//! Builds guests that make a list of raw WASI calls and print what each gave, one line a call.

use std::collections::BTreeMap;
use std::fmt::Write;

/// Flags of `Probe::open`: WASI's `oflags`, then the access, the `fdflags` and the lookup.
pub const CREATE: u32 = 1;
pub const DIRECTORY: u32 = 2;
pub const EXCLUSIVE: u32 = 4;
pub const TRUNCATE: u32 = 8;
pub const READ: u32 = 16;
pub const WRITE: u32 = 32;
pub const APPEND: u32 = 64;
pub const NOFOLLOW: u32 = 128;

pub mod errno {
    pub const OK: u32 = 0;
    pub const ACCES: u32 = 2;
    pub const BADF: u32 = 8;
    pub const EXIST: u32 = 20;
    pub const ILSEQ: u32 = 25;
    pub const INVAL: u32 = 28;
    pub const LOOP: u32 = 32;
    pub const NAMETOOLONG: u32 = 37;
    pub const NOENT: u32 = 44;
    pub const NOTDIR: u32 = 54;
    pub const NOTSOCK: u32 = 57;
    pub const NOTSUP: u32 = 58;
    pub const PERM: u32 = 63;
    pub const ROFS: u32 = 69;
    pub const STALE: u32 = 72;
}

/// A descriptor: a known number, or the one that an earlier open left at this address.
#[derive(Clone, Copy, Debug)]
pub enum Fd {
    Fixed(u32),
    Stored(u32),
}

/// The first two grants.
pub const FIRST: Fd = Fd::Fixed(3);
pub const SECOND: Fd = Fd::Fixed(4);

#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    Fd(Fd),
    I32(u32),
    I64(u64),
    /// A pointer and a length.
    Path(&'a str),
    Bytes(&'a [u8]),
    /// A pointer alone.
    Pointer(&'a [u8]),
    /// One buffer to write from.
    Source(&'a str),
    /// One buffer of this size to read into. It is printed.
    Sink(u32),
    /// A pointer to this many bytes. They are printed.
    Out(u32),
}

/// What one call gave.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub errno: u32,
    pub out: Vec<u8>,
}

impl Step {
    /// The bytes that a call which ends in a buffer and its used length gave.
    pub fn filled(&self) -> &[u8] {
        let (buffer, len) = self.out.split_last_chunk::<4>().unwrap();
        &buffer[..u32::from_le_bytes(*len) as usize]
    }
}

pub fn steps(stdout: &str) -> Vec<Step> {
    let step = |line: &str| {
        let bytes = hex::decode(line).unwrap();
        let (errno, out) = bytes.split_first_chunk::<4>().unwrap();
        Step { errno: u32::from_le_bytes(*errno), out: out.to_vec() }
    };
    stdout.lines().map(step).collect()
}

/// Constants lie from 1 KiB, results from 1 MiB, and the line being printed from 3 MiB.
const RESULTS: u32 = 1 << 20;

const PRINT: &str = r#"
  (memory (export "memory") 96)
  (data (i32.const 16) "0123456789abcdef")
  (func $print (param $at i32) (param $end i32) (local $to i32)
    (local.set $to (i32.const 0x300000))
    (loop $byte
      (i32.store8 (local.get $to)
        (i32.load8_u offset=16 (i32.shr_u (i32.load8_u (local.get $at)) (i32.const 4))))
      (i32.store8 offset=1 (local.get $to)
        (i32.load8_u offset=16 (i32.and (i32.load8_u (local.get $at)) (i32.const 15))))
      (local.set $to (i32.add (local.get $to) (i32.const 2)))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (br_if $byte (i32.lt_u (local.get $at) (local.get $end))))
    (i32.store8 (local.get $to) (i32.const 10))
    (i32.store (i32.const 0) (i32.const 0x300000))
    (i32.store (i32.const 4) (i32.sub (local.get $to) (i32.const 0x2fffff)))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))"#;

#[derive(Default)]
pub struct Probe {
    /// Each call in words, to name the one that went wrong.
    pub labels: Vec<String>,
    imports: BTreeMap<String, String>,
    constants: Vec<u8>,
    results: u32,
    code: String,
}

impl Probe {
    /// Adds a call, and gives the address of the first thing that it prints after its errno.
    pub fn call(&mut self, name: &str, args: &[Arg]) -> u32 {
        self.results = self.results.next_multiple_of(8) + 8;
        let start = RESULTS + self.results;
        let operands: Vec<_> = args.iter().flat_map(|arg| self.operands(*arg)).collect();
        let types = operands.iter().map(|operand| &operand[1..4]).collect::<Vec<_>>().join(" ");
        self.imports.insert(name.into(), types);
        let (errno, end, operands) = (start - 4, RESULTS + self.results, operands.join(" "));
        writeln!(self.code, "(i32.store (i32.const {errno}) (call ${name} {operands}))").unwrap();
        writeln!(self.code, "(call $print (i32.const {errno}) (i32.const {end}))").unwrap();
        self.labels.push(format!("{name} {args:?}"));
        start
    }

    /// Makes the calls that `body` adds over and over.
    pub fn forever(&mut self, body: impl FnOnce(&mut Self)) {
        self.code += "(loop $again\n";
        body(self);
        self.code += "(br $again))\n";
    }

    /// Calls a tool, and prints its reply.
    pub fn tool(&mut self, name: &str) {
        let request = format!(r#"{{"tool":"{name}","args":{{}}}}"#);
        let request = self.operands(Arg::Path(&request)).join(" ");
        self.code += &format!(
            "(i32.store (i32.const 12) (call $dispatch {request}))
             (call $reply (i32.const 0x2f0004))
             (call $print (i32.const 0x2f0000)
               (i32.add (i32.const 0x2f0004) (i32.load (i32.const 12))))\n"
        );
        self.labels.push(format!("tool {name}"));
    }

    pub fn open(&mut self, dir: Fd, path: &str, flags: u32) -> Fd {
        let has = |flag| u32::from(flags & flag != 0);
        let rights = Arg::I64((has(READ) << 1 | has(WRITE) << 6).into());
        let [lookup, oflags, fdflags] = [1 - has(NOFOLLOW), flags & 15, has(APPEND)].map(Arg::I32);
        let (dir, path) = (Arg::Fd(dir), Arg::Path(path));
        // A failed open leaves a number that no descriptor has.
        let slot = RESULTS + self.results.next_multiple_of(8) + 8;
        writeln!(self.code, "(i32.store (i32.const {slot}) (i32.const 9999))").unwrap();
        let args = [dir, lookup, path, oflags, rights, rights, fdflags, Arg::Out(4)];
        Fd::Stored(self.call("path_open", &args))
    }

    pub fn write(&mut self, fd: Fd, text: &str) {
        self.call("fd_write", &[Arg::Fd(fd), Arg::Source(text), Arg::Out(4)]);
    }

    pub fn write_at(&mut self, fd: Fd, offset: u64, text: &str) {
        self.call("fd_pwrite", &[Arg::Fd(fd), Arg::Source(text), Arg::I64(offset), Arg::Out(4)]);
    }

    pub fn read(&mut self, fd: Fd, len: u32) {
        self.call("fd_read", &[Arg::Fd(fd), Arg::Sink(len), Arg::Out(4)]);
    }

    pub fn list(&mut self, fd: Fd, len: u32, cookie: u64) {
        let args = [Arg::Fd(fd), Arg::Out(len), Arg::I32(len), Arg::I64(cookie), Arg::Out(4)];
        self.call("fd_readdir", &args);
    }

    pub fn stat(&mut self, dir: Fd, path: &str, follow: bool) {
        let args = [Arg::Fd(dir), Arg::I32(follow.into()), Arg::Path(path), Arg::Out(64)];
        self.call("path_filestat_get", &args);
    }

    pub fn resize(&mut self, fd: Fd, size: u64) {
        self.call("fd_filestat_set_size", &[Arg::Fd(fd), Arg::I64(size)]);
    }

    /// Sets the time of last change to 1,000 seconds after 1970.
    pub fn touch(&mut self, fd: Fd, path: Option<&str>) {
        let times = [Arg::I64(0), Arg::I64(1_000_000_000_000), Arg::I32(4)];
        let (name, place) = match path {
            Some(path) => ("path_filestat_set_times", vec![Arg::I32(1), Arg::Path(path)]),
            None => ("fd_filestat_set_times", vec![]),
        };
        self.call(name, &[&[Arg::Fd(fd)], &*place, &times].concat());
    }

    /// A call that takes a directory and a path, and nothing else.
    pub fn on_path(&mut self, name: &str, dir: Fd, path: &str) {
        self.call(name, &[Arg::Fd(dir), Arg::Path(path)]);
    }

    pub fn rename(&mut self, dir: Fd, path: &str, to_dir: Fd, to: &str) {
        self.call("path_rename", &[Arg::Fd(dir), Arg::Path(path), Arg::Fd(to_dir), Arg::Path(to)]);
    }

    pub fn link(&mut self, dir: Fd, path: &str, to_dir: Fd, to: &str) {
        let args = [Arg::Fd(dir), Arg::I32(0), Arg::Path(path), Arg::Fd(to_dir), Arg::Path(to)];
        self.call("path_link", &args);
    }

    pub fn symlink(&mut self, target: &str, dir: Fd, path: &str) {
        self.call("path_symlink", &[Arg::Path(target), Arg::Fd(dir), Arg::Path(path)]);
    }

    pub fn wat(&self) -> String {
        let mut imports = self.imports.clone();
        imports.insert("fd_write".into(), "i32 i32 i32 i32".into());
        let mut wat = String::from("(module\n");
        for (name, types) in imports {
            let func = format!("(func ${name} (param {types}) (result i32))");
            writeln!(wat, r#"(import "wasi_snapshot_preview1" "{name}" {func})"#).unwrap();
        }
        if self.code.contains("$dispatch") {
            wat += r#"(import "strategy_v1" "dispatch" (func $dispatch (param i32 i32) (result i32)))
                      (import "strategy_v1" "reply" (func $reply (param i32)))"#;
        }
        let constants: String = self.constants.iter().map(|byte| format!("\\{byte:02x}")).collect();
        let start = format!(r#"(func (export "_start") {})"#, self.code);
        format!(r#"{wat} {PRINT} (data (i32.const 1024) "{constants}") {start})"#)
    }

    fn operands(&mut self, arg: Arg) -> Vec<String> {
        let numbers = match arg {
            Arg::I64(number) => return vec![format!("(i64.const {number})")],
            Arg::Fd(Fd::Stored(at)) => return vec![format!("(i32.load (i32.const {at}))")],
            Arg::Fd(Fd::Fixed(number)) | Arg::I32(number) => vec![number],
            Arg::Path(path) => return self.operands(Arg::Bytes(path.as_bytes())),
            Arg::Bytes(bytes) => vec![self.constant(bytes), bytes.len() as u32],
            Arg::Pointer(bytes) => vec![self.constant(bytes)],
            Arg::Source(text) => {
                let at = self.constant(text.as_bytes());
                vec![self.iovec(at, text.len() as u32), 1]
            }
            Arg::Sink(len) => {
                let at = self.result(len);
                vec![self.iovec(at, len), 1]
            }
            Arg::Out(len) => vec![self.result(len)],
        };
        numbers.iter().map(|number| format!("(i32.const {number})")).collect()
    }

    fn iovec(&mut self, at: u32, len: u32) -> u32 {
        self.constant(&[at.to_le_bytes(), len.to_le_bytes()].concat())
    }

    fn constant(&mut self, bytes: &[u8]) -> u32 {
        let at = self.constants.len().next_multiple_of(8);
        self.constants.resize(at, 0);
        self.constants.extend(bytes);
        1024 + at as u32
    }

    fn result(&mut self, len: u32) -> u32 {
        self.results += len.next_multiple_of(4);
        RESULTS + self.results - len.next_multiple_of(4)
    }
}

/// The whole entries of an `fd_readdir` buffer: name, type and the cookie of the next.
pub fn dirents(mut bytes: &[u8]) -> Vec<(String, u8, u64)> {
    let mut entries = Vec::new();
    while let Some((head, rest)) = bytes.split_first_chunk::<24>() {
        let len = u32::from_le_bytes(head[16..20].try_into().unwrap()) as usize;
        let Some((name, rest)) = rest.split_at_checked(len) else { break };
        let next = u64::from_le_bytes(head[..8].try_into().unwrap());
        entries.push((String::from_utf8(name.to_vec()).unwrap(), head[20], next));
        bytes = rest;
    }
    entries
}
