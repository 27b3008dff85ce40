//! `read_file`, `write_file` and `list_dir`, inside the granted directories.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use rhai::{Array, Engine};
use wasi::{Errno, Fd};

use crate::diagnostic::{Diagnostic, Fallible, excerpt};
use crate::syscalls::{self, File};

/// Where the host mounts each library folder, under its number.
const LIBRARIES: &str = "/.lib/";

static GRANTS: LazyLock<Vec<(Fd, String)>> = LazyLock::new(syscalls::grants);

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("read_file", read_file)
        .register_fn("read_file", read_file_in)
        .register_fn("write_file", write_file)
        .register_fn("list_dir", list_dir);
}

fn read_file(path: &str) -> Fallible<String> {
    decode(read_bytes(path)?).ok_or_else(|| {
        Diagnostic::new(format!("cannot read `{path}`: it is not text in UTF-8 or UTF-16"))
            .help(
                "name its encoding, as in `read_file(path, \"windows-1252\")` for a file from \
                 Excel in a Western language; or save it as UTF-8",
            )
            .into()
    })
}

/// A byte-order mark wins over the name, as it does in a browser.
fn read_file_in(path: &str, name: &str) -> Fallible<String> {
    let encoding = Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
        Diagnostic::new(format!("there is no encoding {}", excerpt(name))).help(
            "write a name such as \"windows-1252\", \"latin1\", \"shift_jis\" or \"utf-16le\"",
        )
    })?;
    match encoding.decode(&read_bytes(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, used, true) => {
            let message = format!("cannot read `{path}`: it is not text in {}", used.name());
            Err(Diagnostic::new(message).into())
        }
    }
}

fn read_bytes(path: &str) -> Fallible<Vec<u8>> {
    in_grant("read", path, |grant, path| File::open(grant, path)?.read_all())
}

fn libraries() -> impl Iterator<Item = Fd> {
    let number = |name: &str| name.strip_prefix(LIBRARIES)?.parse::<usize>().ok();
    let numbered = GRANTS.iter().filter_map(|(fd, name)| Some((number(name)?, *fd)));
    numbered.collect::<BTreeMap<_, _>>().into_values()
}

/// The text of this file in the first library folder that has it.
pub fn read_module(path: &str) -> Result<Option<String>, Diagnostic> {
    let cannot = |why: &str| Diagnostic::new(format!("cannot import `{path}`: {why}"));
    for library in libraries() {
        match File::open(library, path).and_then(|file| file.read_all()) {
            Ok(bytes) => {
                let text = decode(bytes).ok_or(cannot("it is not text in UTF-8 or UTF-16"))?;
                return Ok(Some(text));
            }
            Err(wasi::ERRNO_NOENT | wasi::ERRNO_NOTDIR) => {}
            Err(errno) => return Err(cannot(cause(errno))),
        }
    }
    Ok(None)
}

/// The names at the top of the library folders. `None` if there is no such folder.
pub fn module_names() -> Option<Vec<String>> {
    libraries().next()?;
    let names = libraries().flat_map(|library| File::open_directory(library, ".")?.names());
    Some(names.flatten().collect())
}

fn write_file(path: &str, text: &str) -> Fallible<()> {
    in_grant("write", path, |grant, path| {
        let file = match File::create(grant, path) {
            Err(wasi::ERRNO_NOENT) => {
                create_parents(grant, path).and_then(|()| File::create(grant, path))
            }
            result => result,
        };
        file?.write_all(text.as_bytes())
    })
}

fn create_parents(grant: Fd, path: &str) -> Result<(), Errno> {
    path.match_indices('/').try_for_each(|(end, _)| {
        match syscalls::create_directory(grant, &path[..end]) {
            Err(wasi::ERRNO_EXIST) => Ok(()),
            result => result,
        }
    })
}

fn list_dir(path: &str) -> Fallible<Array> {
    let names = in_grant("list", path, |grant, path| File::open_directory(grant, path)?.names())?;
    Ok(names.into_iter().filter(|name| name != "." && name != "..").map(Into::into).collect())
}

/// Drops a byte-order mark, and reads UTF-16 with one or, by its zero bytes, without.
fn decode(mut bytes: Vec<u8>) -> Option<String> {
    let (encoding, mark) = match bytes.as_slice() {
        [0xFF, 0xFE, 0, 0, ..] => return None,
        [1..0x80, 0, 1..0x80, 0, ..] => (UTF_16LE, 0),
        [0, 1..0x80, 0, 1..0x80, ..] => (UTF_16BE, 0),
        _ => Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0)),
    };
    bytes.drain(..mark);
    if encoding != UTF_8 {
        return encoding
            .decode_without_bom_handling_and_without_replacement(&bytes)
            .map(Into::into);
    }
    // The bytes become the text, so that a large file is not held twice.
    bytes.shrink_to_fit();
    String::from_utf8(bytes).ok()
}

/// Runs `action` on the most specific grant that holds `path`, and the path within it.
fn in_grant<T>(
    verb: &str,
    path: &str,
    action: impl FnOnce(Fd, &str) -> Result<T, Errno>,
) -> Fallible<T> {
    let cannot = |why: &str| Diagnostic::new(format!("cannot {verb} `{path}`: {why}"));
    let grant_it = || {
        let option = if verb == "write" { "dir_rw" } else { "dir" };
        let own = GRANTS.iter().filter(|(_, name)| !name.starts_with(LIBRARIES));
        let names: Vec<_> = own.map(|(_, name)| format!("`{name}`")).collect();
        let granted = if names.is_empty() { "none".into() } else { names.join(", ") };
        format!("grant a directory with the `{option}` option; granted now: {granted}")
    };
    let parts = components(path);
    let (grant, inside) = GRANTS
        .iter()
        // An absolute path is never looked up in `.`, where it would name the wrong file.
        .filter(|(_, name)| name.starts_with('/') || !path.starts_with('/'))
        .filter_map(|(fd, name)| Some((*fd, parts.strip_prefix(components(name).as_slice())?)))
        .min_by_key(|(_, inside)| inside.len())
        .ok_or_else(|| cannot("it is outside every granted directory").help(grant_it()))?;

    let inside = if inside.is_empty() { ".".into() } else { inside.join("/") };
    action(grant, &inside).map_err(|errno| {
        let help = match errno {
            wasi::ERRNO_ROFS => Some(
                "grant it with the `dir_rw` option; a dry run and plan mode refuse all writes"
                    .into(),
            ),
            wasi::ERRNO_PERM | wasi::ERRNO_NOTCAPABLE => Some(grant_it()),
            _ => None,
        };
        cannot(cause(errno)).maybe_help(help).into()
    })
}

fn cause(errno: Errno) -> &'static str {
    match errno {
        wasi::ERRNO_ROFS => "its directory is granted read-only",
        wasi::ERRNO_PERM | wasi::ERRNO_NOTCAPABLE => {
            "the path or a symlink on it is absolute, or leads outside its granted directory"
        }
        wasi::ERRNO_NOTSUP => "it is not a regular file or a directory",
        wasi::ERRNO_NOENT => "no such file or directory",
        wasi::ERRNO_ACCES => "permission was refused",
        wasi::ERRNO_ISDIR | wasi::ERRNO_BADF => "it is a directory",
        wasi::ERRNO_NOTDIR => "not a directory",
        other => other.message().trim_end_matches('.'),
    }
}

pub fn components(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !["", "."].contains(part)).collect()
}
