//! `read_file`, `write_file` and `list_dir`, inside the granted directories.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use rquickjs::{Ctx, IntoJs, Result, TypedArray, Value};

use super::{bytes, throw};
use crate::{host, modules};

pub fn read(ctx: Ctx<'_>, path: String, encoding: Option<String>) -> Result<Value<'_>> {
    if encoding.as_deref() == Some("bytes") {
        return bytes::array(&ctx, &granted(&ctx, "read", &path, || fs::read(&path))?)?
            .into_js(&ctx);
    }
    read_text(&ctx, &path, encoding.as_deref())?.into_js(&ctx)
}

pub fn read_text(ctx: &Ctx<'_>, path: &str, label: Option<&str>) -> Result<String> {
    let named = label.map(|label| bytes::encoding(ctx, label)).transpose()?;
    let bytes = granted(ctx, "read", path, || fs::read(path))?;
    let unmarked = named.unwrap_or(match bytes[..] {
        [1..0x80, 0, 1..0x80, 0, ..] => UTF_16LE,
        [0, 1..0x80, 0, 1..0x80, ..] => UTF_16BE,
        _ => UTF_8,
    });
    let (text, encoding, malformed) = Encoding::decode(unmarked, &bytes);
    // The mark of UTF-32 starts like that of UTF-16.
    if malformed || bytes.starts_with(b"\xff\xfe\0\0") {
        let message = format!("cannot read `{path}`: it is not text in {}", encoding.name());
        let help = "name its encoding, as in `read_file(path, 'windows-1252')`, or read 'bytes'";
        return Err(throw(ctx, &message, Some(help)));
    }
    Ok(text.into_owned())
}

pub fn write<'js>(ctx: Ctx<'js>, path: String, content: TypedArray<'js, u8>) -> Result<()> {
    let content = bytes::copy(&content);
    granted(&ctx, "write", &path, || {
        match (fs::write(&path, &content), Path::new(&path).parent()) {
            (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(parent).and_then(|()| fs::write(&path, &content))
            }
            (result, _) => result,
        }
    })
}

pub fn list(ctx: Ctx<'_>, path: String) -> Result<Vec<String>> {
    granted(&ctx, "list", &path, || {
        let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        let mut names =
            fs::read_dir(&path)?.map(|e| e.map(name)).collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    })
}

fn granted<T>(
    ctx: &Ctx<'_>,
    verb: &str,
    path: &str,
    action: impl FnOnce() -> io::Result<T>,
) -> Result<T> {
    let mut grants = host::directories();
    // The C library would look for an absolute path in `.`, where it names the wrong file.
    let holds = |grant: &String| {
        (grant.starts_with('/') || !path.starts_with('/')) && parts(path).starts_with(&parts(grant))
    };
    let result = if grants.iter().any(holds) { action().map_err(Some) } else { Err(None) };
    result.map_err(|error| {
        grants.retain(|name| !name.starts_with(modules::ROOT));
        let granted = if grants.is_empty() { "none".into() } else { grants.join(", ") };
        let granted = format!("the directories granted to this run: {granted}");
        let (why, help) = match error {
            None => ("it is outside every granted directory".into(), Some(granted)),
            Some(error) => explain(&error, granted),
        };
        throw(ctx, &format!("cannot {verb} `{path}`: {why}"), help.as_deref())
    })
}

fn explain(error: &io::Error, granted: String) -> (String, Option<String>) {
    // WASI's numbers.
    const BADF: i32 = 8;
    const NOTSUP: i32 = 58;
    const PERM: i32 = 63;
    const ROFS: i32 = 69;
    const NOTCAPABLE: i32 = 76;
    let (why, help) = match error.raw_os_error() {
        Some(ROFS) => (
            "its directory is granted read-only",
            Some("grant the directory for writing; a dry run and a plan refuse all writes".into()),
        ),
        Some(PERM | NOTCAPABLE) => (
            "the path or a symlink on it is absolute, or leads outside its granted directory",
            Some(granted),
        ),
        Some(NOTSUP) => ("it is not a regular file or a directory", None),
        Some(BADF) => ("it is a directory", None),
        _ => {
            let words = error.to_string().to_lowercase();
            return (words.split(" (os error").next().unwrap_or_default().into(), None);
        }
    };
    (why.into(), help)
}

fn parts(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect()
}
