//! Finds and loads the ES modules of the library folders.

use std::cell::RefCell;
use std::fs;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Error, Exception, Module, Result};
use serde_json::Value;

use crate::diagnostic::{Diagnostic, Position};
use crate::source::{self, Source};
use crate::{advice, host, native};

/// The host grants the library folders as `/.lib/0`, `/.lib/1` and so on.
pub const ROOT: &str = "/.lib/";
const ENDINGS: [&str; 7] = ["", ".js", ".mjs", ".ts", "/index.js", "/index.mjs", "/index.ts"];

thread_local! {
    /// The path and the place of each of the script's `import` statements.
    pub static IMPORTS: RefCell<Vec<(String, Position)>> = const { RefCell::new(Vec::new()) };
}

pub struct Libraries;

impl Resolver for Libraries {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        find(base, name).ok_or_else(|| {
            let error = missing(name);
            native::throw(ctx, &error.message, error.help.as_deref())
        })
    }
}

impl Loader for Libraries {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        path: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        let mut text = native::files::read_text(ctx, path, None)?;
        if path.ends_with(".json") {
            // `__json` reads a large integer as a `BigInt`, as it does in a tool's reply.
            text = format!("export default __json({});", Value::from(text));
        }
        let source = Source::library(text, path.ends_with(".ts")).map_err(|error| -> Error {
            let place = error.position.map(|at| format!(":{}:{}", at.line, at.column));
            let message = error.message.trim_start_matches("SyntaxError: ");
            Exception::throw_syntax(
                ctx,
                &format!("{message} ({path}{})", place.unwrap_or_default()),
            )
        })?;
        Module::declare(ctx.clone(), path, source::keep(path, source))
    }
}

/// Where the script imports a module that this message names.
pub fn import_named_in(message: &str) -> Option<Position> {
    IMPORTS.with_borrow(|all| all.iter().find(|(path, _)| message.contains(path)).map(|it| it.1))
}

pub fn missing(name: &str) -> Diagnostic {
    let help = advice::for_module(name)
        .unwrap_or("modules are looked for in the library folders that the run is given");
    Diagnostic::new(format!("cannot find the module `{name}`")).help(Some(help))
}

pub fn find(base: &str, name: &str) -> Option<String> {
    if advice::has_scheme(name) {
        return None;
    }
    let is_relative = name.starts_with('.');
    if is_relative && base.starts_with(ROOT) {
        return file(&join(parent(base), name));
    }
    let mut roots = host::directories().into_iter().filter(|name| name.starts_with(ROOT));
    roots.find_map(|root| package(&root, name).or_else(|| file(&join(&root, name))))
}

fn file(path: &str) -> Option<String> {
    // TypeScript's own convention is to import `util.ts` as `util.js`.
    let typescript = path.strip_suffix(".js").map(|stem| format!("{stem}.ts"));
    let mut paths = ENDINGS.iter().map(|ending| format!("{path}{ending}")).chain(typescript);
    paths.find(|path| path.starts_with(ROOT) && fs::metadata(path).is_ok_and(|m| m.is_file()))
}

/// The file that a package's `package.json` names for this specifier.
fn package(root: &str, specifier: &str) -> Option<String> {
    let mut slashes = specifier.match_indices('/').map(|(at, _)| at);
    let end = slashes.nth(usize::from(specifier.starts_with('@'))).unwrap_or(specifier.len());
    let (folder, subpath) = (join(root, &specifier[..end]), format!(".{}", &specifier[end..]));
    let manifest = fs::read(format!("{folder}/package.json")).ok()?;
    let manifest: Value = serde_json::from_slice(&manifest).ok()?;
    let exports = &manifest["exports"];
    let entries = if subpath == "." {
        vec![&exports["."], exports, &manifest["module"], &manifest["main"]]
    } else {
        vec![&exports[&subpath]]
    };
    file(&join(&folder, entries.into_iter().find_map(target)?))
}

/// Follows the conditions of `exports` to an ES module that needs nothing of Node's.
fn target(entry: &Value) -> Option<&str> {
    let conditions = ["browser", "import", "module", "default"];
    entry.as_str().or_else(|| conditions.iter().find_map(|key| target(entry.get(key)?)))
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Joins two paths, leaving no `.` or `..`, so that a module has one name and is loaded once.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts: Vec<_> = if folder.is_empty() { vec![] } else { folder.split('/').collect() };
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
