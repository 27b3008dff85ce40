//! `strategy new`: writes a crate that needs nothing but cargo and the registry to build.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Pairs each path under guest-sdk/ with its text.
macro_rules! embed {
    ($($path:literal)*) => { [$(($path, include_str!(concat!("../../../../guest-sdk/", $path)))),*] };
}

/// The SDK is on no registry, and an installed binary has no checkout, so it travels inside us.
const SDK: &[(&str, &str)] = &embed! {
    "Cargo.toml" "component/host.rs" "macros/Cargo.toml" "macros/src/lib.rs"
    "src/call.rs" "src/codec.rs" "src/entry.rs" "src/error.rs" "src/finite.rs" "src/host.rs"
    "src/lib.rs" "src/raw.rs" "src/report.rs" "src/started.rs" "src/testing.rs"
};
const BESIDE_SDK: &[(&str, &str)] = &[
    ("LICENSE-MIT", include_str!("../../../../LICENSE-MIT")),
    // `cargo fmt` in the new crate reaches the copy, and should find nothing to change.
    ("rustfmt.toml", include_str!("../../../../rustfmt.toml")),
];
const SDK_FOLDER: &str = "vendor/strategy-sdk";
const MAIN: &str = include_str!("../../../../guest-sdk/template/main.rs");

/// Cargo keeps the first four for folders of its own, and the rest would clash with a dependency.
const RESERVED: &[&str] =
    &["build", "deps", "examples", "incremental", "serde", "strategy-sdk", "strategy-sdk-macros"];

const OWN_WORKSPACE: &str = "
# A workspace of its own, so that it builds inside any other.
[workspace]

[profile.release]
lto = true
strip = true
";

/// Creates the crate in `dir`, named after that folder, which must be new or empty.
pub(super) fn create(dir: &Path) -> Result<()> {
    let unreadable = |cause| Error::unreadable(dir, &cause);
    let absolute = dir.canonicalize().or_else(|_| std::path::absolute(dir)).map_err(unreadable)?;
    let name = crate_name(&absolute)?;
    if dir.exists() && fs::read_dir(dir).map_or(true, |mut entries| entries.next().is_some()) {
        let help = "choose another name, or an empty folder";
        return Err(Error::invalid("it already exists").in_file(dir).with_help(help));
    }

    // A workspace that claims the folder would break if the crate declared one of its own, or if
    // two of its members each brought the SDK.
    let joins = is_claimed_by_workspace(&absolute);
    let shared_sdk = if joins { sdk_of_sibling(&absolute) } else { None };
    let sdk_path = toml::Value::from(shared_sdk.as_deref().unwrap_or(SDK_FOLDER));
    let workspace = if joins { "" } else { OWN_WORKSPACE };
    let manifest = format!(
        r#"[package]
name = "{name}"
version = "0.1.0"
edition = "2024"
publish = false

[dependencies]
serde = {{ version = "1", features = ["derive"] }}
strategy-sdk = {{ path = {sdk_path} }}
{workspace}"#
    );

    write(dir.join("Cargo.toml"), &manifest)?;
    write(dir.join("src/main.rs"), MAIN)?;
    write(dir.join(".gitignore"), "/target\n")?;
    if shared_sdk.is_none() {
        for (path, text) in SDK.iter().chain(BESIDE_SDK) {
            write(dir.join(SDK_FOLDER).join(path), text)?;
        }
    }
    Ok(())
}

fn crate_name(dir: &Path) -> Result<String> {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_allowed) {
        let help = "start with a letter, then use letters, digits, `-` and `_`";
        return Err(Error::invalid(format!("`{name}` cannot name a crate")).with_help(help));
    }
    if RESERVED.contains(&&*name) {
        let help = format!("choose another, such as `my-{name}`");
        return Err(Error::invalid(format!("the name `{name}` is reserved")).with_help(help));
    }
    Ok(name.into_owned())
}

/// Whether a workspace above `dir` lists it as a member, by name or as `FOLDER/*`.
fn is_claimed_by_workspace(dir: &Path) -> bool {
    let claims = |root: &Path| {
        let manifest: toml::Table =
            crate::base::text::read_text(&root.join("Cargo.toml")).ok()?.parse().ok()?;
        let workspace = manifest.get("workspace")?;
        let paths = |key| {
            let list = workspace.get(key).and_then(toml::Value::as_array).into_iter().flatten();
            list.filter_map(toml::Value::as_str).map(|path| root.join(path))
        };
        let any_sibling = dir.with_file_name("*");
        let is_member = paths("members").any(|member| member == dir || member == any_sibling);
        Some(is_member && !paths("exclude").any(|excluded| dir.starts_with(excluded)))
    };
    dir.ancestors().skip(1).find_map(claims).unwrap_or(false)
}

/// The path from `dir` to a copy of the SDK in a crate beside it.
fn sdk_of_sibling(dir: &Path) -> Option<String> {
    let siblings = fs::read_dir(dir.parent()?).ok()?.flatten();
    siblings
        .filter(|sibling| sibling.path().join(SDK_FOLDER).is_dir())
        .filter_map(|sibling| Some(format!("../{}/{SDK_FOLDER}", sibling.file_name().to_str()?)))
        .min()
}

fn write(path: PathBuf, text: &str) -> Result<()> {
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
    written.map_err(|cause| Error::invalid(format!("cannot write it: {cause}")).in_file(path))
}
