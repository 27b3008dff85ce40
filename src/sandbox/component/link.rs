//! Holding a component to what the sandbox offers, before any of it runs.

use std::sync::OnceLock;

use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, Linker, Type};

use super::{HOW_TO_BUILD, LinkedComponent};
use super::{abi, cli, clocks, descriptors, listings, network, paths, random, streams};
use crate::base::text::clip;
use crate::sandbox::{Guest, broken};
use crate::{Error, Result};

/// Any version 0.2.x of an interface matches any other.
const RUN: &str = "wasi:cli/run@0.2.12";
const WASI_PACKAGES: [&str; 5] =
    ["wasi:cli/", "wasi:clocks/", "wasi:filesystem/", "wasi:io/", "wasi:random/"];

/// An empty memory is nothing to the memory limit, but takes 4 GiB of the address space that all
/// runs share. This is as many as a module may have.
const MAX_MEMORIES: u32 = 100;
const MAX_TABLES: u32 = 1000;

/// A function or a type of an imported interface.
pub(super) struct Import {
    pub interface: String,
    pub name: String,
    pub item: ComponentItem,
}

/// All that a component may import, but for what is refused: see [`network`].
fn linker(engine: &Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    // Those of wasmtime-wasi's functions that need the host are linked a second time, with it.
    linker.allow_shadowing(true);
    let parts = [
        abi::link,
        cli::link,
        clocks::link,
        descriptors::link,
        listings::link,
        paths::link,
        random::link,
        streams::link,
    ];
    for link in parts {
        link(&mut linker)?;
    }
    Ok(linker)
}

#[derive(Default)]
pub(in crate::sandbox) struct LazyLinker(OnceLock<Result<Linker<Guest>>>);

impl LazyLinker {
    pub fn link(&self, component: &Component) -> Result<LinkedComponent> {
        let run = find_run(component).ok_or_else(|| not_a_command(component))?;
        let mut linker =
            self.0.get_or_init(|| linker(component.engine()).map_err(broken)).clone()?;
        network::link(&mut linker, component).map_err(broken)?;
        let instance =
            linker.instantiate_pre(component).map_err(|cause| unmet(component, &cause))?;
        let needs = component.resources_required();
        let needs = needs.ok_or_else(|| refusal("this component imports a core module".into()))?;
        for (what, count, most) in [
            ("memories", needs.num_memories, MAX_MEMORIES),
            ("tables", needs.num_tables, MAX_TABLES),
        ] {
            if count > most {
                let message = format!("this component makes {count} {what}; {most} is the most");
                return Err(Error::invalid(message).with_help("compose it of fewer instances"));
            }
        }
        Ok(LinkedComponent {
            instance,
            run,
            has_several_memories: needs.num_memories > 1,
            slots: needs.num_memories.max(needs.num_tables).max(1),
        })
    }
}

/// In the order in which the component declares them.
pub(super) fn imported_items(component: &Component) -> Vec<Import> {
    let (engine, mut items) = (component.engine(), Vec::new());
    for (interface, import) in component.component_type().imports(engine) {
        let ComponentItem::ComponentInstance(instance) = import.ty else { continue };
        for (name, export) in instance.exports(engine) {
            items.push(Import { interface: interface.into(), name: name.into(), item: export.ty });
        }
    }
    items
}

/// Whether an interface is in one of these packages, at a released version 0.2.x.
pub(super) fn is_wasi_0_2(interface: &str, packages: &[&str]) -> bool {
    let patch = interface.split_once("@0.2.").map(|(_, patch)| patch);
    patch.is_some_and(|patch| patch.parse::<u64>().is_ok())
        && packages.iter().any(|package| interface.starts_with(package))
}

fn find_run(component: &Component) -> Option<ComponentExportIndex> {
    let interface = component.get_export_index(None, RUN)?;
    let (ComponentItem::ComponentFunc(run), index) =
        component.get_export(Some(&interface), "run")?
    else {
        return None;
    };
    let Some(Type::Result(result)) = run.results().next() else { return None };
    (run.params().len() == 0 && result.ok().is_none() && result.err().is_none()).then_some(index)
}

fn not_a_command(component: &Component) -> Error {
    let kind = component.component_type();
    let exports: Vec<_> = kind.exports(component.engine()).map(|(name, _)| name).collect();
    let export = |start: &str| exports.iter().find(|name| name.starts_with(start));
    refusal(if let Some(run) = export("wasi:cli/run") {
        format!("this component's `{}` is not the `run` of WASI 0.2", clip(run, 100))
    } else if export("wasi:http/").is_some() {
        "this component is an HTTP server, not a command".into()
    } else if exports.is_empty() {
        "this component exports nothing, so it is not a command".into()
    } else {
        let exports = exports.join("`, `");
        format!("this component is a library, not a command: it exports `{}`", clip(&exports, 200))
    })
}

fn unmet(component: &Component, cause: &wasmtime::Error) -> Error {
    let is_offered = |name: &str| {
        is_wasi_0_2(name, &WASI_PACKAGES)
            || network::is_network(name)
            || name.starts_with("strategy:host/") && name.contains("@1.")
    };
    let (kind, cause) = (component.component_type(), format!("{cause:#}"));
    // An interface that has only types needs nothing of the host, so it is not the cause.
    let is_named = |name: &str| cause.contains(&format!("`{name}`"));
    let mut imports = kind.imports(component.engine()).map(|(name, _)| name);
    if let Some(name) = imports.find(|name| is_named(name) && !is_offered(name)) {
        let name = clip(name, 100);
        let message = format!("this component imports `{name}`, which the sandbox does not have");
        return Error::invalid(message).with_help(
            "only WASI 0.2 and `strategy:host` can be imported: take it out of the component's \
             world, or compose the component with one that exports it",
        );
    }
    let missing =
        imported_items(component).into_iter().find(|Import { interface, name, .. }| {
            is_named(interface) && is_named(name) && cause.contains("implementation is missing")
        });
    if let Some(Import { interface, name, .. }) = missing {
        let import = format!("{interface}#{name}");
        let import = clip(&import, 200);
        let message = format!("this component imports `{import}`, which the sandbox does not have");
        return Error::invalid(message).with_help(
            "it has what is stable in WASI 0.2.12, and guest-sdk/wit/strategy.wit: build the \
             component against those, with no unstable features",
        );
    }
    Error::invalid(clip(&cause, 500))
        .with_help("declare the import as WASI 0.2.12 or guest-sdk/wit/strategy.wit gives it")
}

fn refusal(message: String) -> Error {
    Error::invalid(message).with_help(HOW_TO_BUILD)
}
