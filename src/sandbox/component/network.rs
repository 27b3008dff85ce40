//! Sockets and HTTP. Toolchains import them whether they are used or not, so they link, with the
//! types that the component itself declares. No code that could reach a network is behind them.

use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, Linker, Resource, ResourceType, Type, Val};
use wasmtime::{Result, StoreContextMut};

use super::call::split;
use super::link::{Import, imported_items, is_wasi_0_2};
use crate::base::outcome::Stop;
use crate::base::text::clip;
use crate::sandbox::Guest;
use crate::{Diagnostic, Outcome};

/// The guest names these calls, and must not crowd other warnings out of the report with them.
const MAX_WARNINGS: usize = 32;
const DENIED: &str = "access-denied";
const HELP: &str = "call a tool instead: an MCP server or a REST API that the run is given";

/// Stands for every resource of these interfaces. A guest gets only the one that names the network.
struct NoNetwork;

pub(super) fn is_network(interface: &str) -> bool {
    is_wasi_0_2(interface, &["wasi:sockets/", "wasi:http/"])
}

pub(super) fn link(linker: &mut Linker<Guest>, component: &Component) -> Result<()> {
    // These interfaces name streams and pollables too, which keep the types that they have.
    let mut linked = Vec::new();
    for Import { interface, name, item } in imported_items(component) {
        match item {
            ComponentItem::Resource(resource) if !linked.contains(&resource) => {
                linked.push(resource);
                if is_network(&interface) {
                    let resource = ResourceType::host::<NoNetwork>();
                    linker.instance(&interface)?.resource(&name, resource, |_, _| Ok(()))?;
                }
            }
            ComponentItem::ComponentFunc(_) if is_network(&interface) => {
                let called = format!("{interface}#{name}");
                linker.instance(&interface)?.func_new_async(
                    &name,
                    move |store, function, args, results| {
                        Box::new(refuse(store, called.clone(), function, args, results))
                    },
                )?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// A call that can be denied is, with a warning in case the guest hides it. Any other ends the run.
async fn refuse(
    mut store: StoreContextMut<'_, Guest>,
    called: String,
    function: ComponentFunc,
    args: &[Val],
    results: &mut [Val],
) -> Result<()> {
    for arg in args {
        if let Val::Resource(handle) = arg {
            handle.resource_drop_async(&mut store).await?;
        }
    }
    let message = format!("refused `{}`: the sandbox has no network", clip(&called, 200));
    let refusal = Diagnostic::new(message).with_help(HELP);
    match (function.results().next(), results) {
        // A C library takes this handle before it knows whether it will need it.
        (Some(Type::Own(_)), [result]) if called.ends_with("#instance-network") => {
            let network = Resource::<NoNetwork>::new_own(0);
            *result = Val::Resource(network.try_into_resource_any(&mut store)?);
        }
        (Some(kind), [result]) if can_be_denied(&kind) => {
            *result = Val::Result(Err(Some(Box::new(Val::Enum(DENIED.into())))));
            let notes = &mut store.data_mut().host.notes;
            if notes.warnings.len() < MAX_WARNINGS {
                notes.warn(refusal);
            }
        }
        _ => return Err(Stop::halt(Outcome::Failed, refusal).into()),
    }
    Ok(split(&mut store).0.after_call().await?)
}

fn can_be_denied(kind: &Type) -> bool {
    let Type::Result(result) = kind else { return false };
    matches!(result.err(), Some(Type::Enum(codes)) if codes.names().any(|code| code == DENIED))
}
