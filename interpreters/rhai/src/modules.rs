//! `import`, from the library folders that the host mounts under `/.lib`.
//!
//! Rhai's positions name no file. So each module is parsed as if it stood below the script and the
//! modules before it, and a position's line tells which file it is in.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rhai::{AST, Engine, EvalAltResult, Module, ModuleResolver, Position};

use crate::diagnostic::{Diagnostic, Fallible, excerpt};
use crate::library::files;
use crate::{explain, host, lint, script};

thread_local! {
    static SCRIPT: Cell<Option<&'static AST>> = const { Cell::new(None) };
    static FILES: RefCell<Vec<Rc<File>>> = const { RefCell::new(Vec::new()) };
    static ANY_UNUSUAL: Cell<bool> = const { Cell::new(false) };
}

pub struct File {
    /// Its path within its library folder.
    pub name: String,
    /// Its text, after an empty line for each line of the files before it.
    text: String,
    lines_before: usize,
    /// The line of the script that first imported it, directly or not.
    imported_at: Position,
    tree: Cell<Option<&'static AST>>,
    state: RefCell<State>,
}

enum State {
    New,
    Running,
    Ready(Rc<Module>),
}

pub struct Resolver;

impl ModuleResolver for Resolver {
    fn resolve(
        &self,
        engine: &Engine,
        _: Option<&str>,
        name: &str,
        at: Position,
    ) -> Fallible<Rc<Module>> {
        let file = open(name, at)?;
        match &*file.state.borrow() {
            State::Ready(module) => return Ok(Rc::clone(module)),
            State::Running => {
                let message = format!("`{}` imports itself, directly or not", file.name);
                let help = "move what the modules share into one that imports neither";
                return Err(Diagnostic::new(message).help(help).at(at).into());
            }
            State::New => {}
        }
        file.state.replace(State::Running);
        let module = file.run(engine).map(Rc::new);
        file.state.replace(module.as_ref().map_or(State::New, |it| State::Ready(Rc::clone(it))));
        module.map_err(|error| EvalAltResult::ErrorInModule(file.name.clone(), error, at).into())
    }
}

impl File {
    fn run(&self, engine: &Engine) -> Fallible<Module> {
        let ast = self.parse()?;
        script::load_input_for(&self.text)?;
        crate::in_place::forget_unused();
        Module::eval_ast_as_new(script::scope(), &crate::rewrite::module(ast), engine)
    }

    pub fn tree(&self) -> Option<&'static AST> {
        self.tree.get()
    }

    pub fn parse(&self) -> Result<&'static AST, Diagnostic> {
        if let Some(ast) = self.tree.get() {
            return Ok(ast);
        }
        let ast = Box::leak(Box::new(script::parse(&self.text, &script::scope())?));
        lint::warn(ast, &self.text);
        self.tree.set(Some(ast));
        Ok(ast)
    }
}

/// Finds the module that an `import` at this position names.
pub fn open(name: &str, at: Position) -> Result<Rc<File>, Diagnostic> {
    let cannot =
        |why: &str| Diagnostic::new(format!("cannot import {}: {why}", excerpt(name))).at(at);
    if name.starts_with('/') || name.split('/').any(|part| part == "..") {
        return Err(cannot("a module is named by its path within a library folder"));
    }
    let path = files::components(name).join("/");
    let path = if path.ends_with(".rhai") { path } else { format!("{path}.rhai") };
    let known = FILES.with_borrow(|files| files.iter().find(|file| file.name == path).cloned());
    if let Some(file) = known {
        return Ok(file);
    }
    let Some(text) = files::read_module(&path).map_err(|error| error.at(at))? else {
        let Some(names) = files::module_names() else {
            return Err(
                cannot("the run has no library folder").help("name one with the `lib` option")
            );
        };
        let near = explain::nearest(&path, names.iter().map(String::as_str));
        return Err(cannot(&format!("no library folder has `{path}`"))
            .maybe_help(near.map(|near| format!("did you mean `{near}`?"))));
    };
    let count = |text: &str| text.split('\n').count();
    let last = FILES.with_borrow(|files| files.last().map(|file| count(&file.text)));
    let lines_before = last.unwrap_or_else(|| count(&host::source()));
    let text = script::without_shebang(text.replace("\r\n", "\n").replace('\r', "\n"));
    if lines_before + count(&text) > usize::from(u16::MAX) {
        return Err(cannot("the script and its modules have more than 65,535 lines"));
    }
    let file = Rc::new(File {
        name: path,
        text: "\n".repeat(lines_before) + text.as_str(),
        lines_before,
        imported_at: in_script(at),
        tree: Cell::new(None),
        state: RefCell::new(State::New),
    });
    FILES.with_borrow_mut(|files| files.push(Rc::clone(&file)));
    Ok(file)
}

fn file_at(position: Position) -> Option<Rc<File>> {
    let line = position.line()?;
    FILES.with_borrow(|files| files.iter().rfind(|file| line > file.lines_before).cloned())
}

/// The position itself if it is in the script, and otherwise where its module was imported.
pub fn in_script(position: Position) -> Position {
    file_at(position).map_or(position, |file| file.imported_at)
}

/// For a position in a module, words such as "line 3 of `util.rhai`".
pub fn describe(position: Position) -> Option<String> {
    let file = file_at(position)?;
    Some(format!("line {} of `{}`", position.line()? - file.lines_before, file.name))
}

/// The tree of the module that a position is in.
pub fn tree_at(position: Position) -> Option<&'static AST> {
    file_at(position)?.tree()
}

pub fn set_script(ast: &'static AST) {
    SCRIPT.set(Some(ast));
}

/// The script and the modules that it has imported so far.
pub fn all_trees() -> Vec<&'static AST> {
    FILES.with_borrow(|files| {
        SCRIPT.get().into_iter().chain(files.iter().filter_map(|file| file.tree())).collect()
    })
}

/// Whether some file of a run with modules uses `this` or the like. Its closures can end up in the
/// values of any other file, whose own code shows no sign of them.
pub fn any_unusual() -> bool {
    ANY_UNUSUAL.get()
}

pub fn note_unusual() {
    ANY_UNUSUAL.set(true);
}
