//! Compiling a component: each module in it gets its NaN checks, and its instances are bounded.

use wasm_encoder::{ComponentSectionId, RawSection};
use wasmparser::{ComponentAlias, ComponentExternalKind, ComponentInstance};
use wasmparser::{ComponentOuterAliasKind, ComponentTypeRef, Instance, Parser, Payload};
use wasmtime::{Engine, bail, ensure, format_err};

use super::HOW_TO_BUILD;
use crate::base::text::clip;
use crate::sandbox::nans;
use crate::{Error, Result};

/// Each level is copied once for every level around it.
const MAX_DEPTH: usize = 32;

/// An instance's functions and globals take the host's memory, where the memory limit does not see
/// them, and a few nested components can make millions of instances. So each instance weighs as
/// much as its declarations do in the binary, and this much more, and their sum is bounded.
const INSTANCE_WEIGHT: u64 = 4 << 10;
const MAX_WEIGHT: u64 = 8 << 20;

pub(in crate::sandbox) fn precompile(engine: &Engine, binary: &[u8]) -> Result<Vec<u8>> {
    let compiled =
        rewrite(engine, binary).and_then(|checked| engine.precompile_component(&checked));
    compiled.map_err(|cause| {
        if let Some(damage) = Parser::new(0).parse_all(binary).find_map(Result::err) {
            return Error::invalid(format!("the component is truncated or damaged: {damage}"))
                .with_help("copy it again, or rebuild it");
        }
        let cause = format!("{cause:#}");
        let first_line = clip(cause.lines().next().unwrap_or_default(), 2000);
        Error::invalid(format!("this component cannot run here: {first_line}")).with_help(format!(
            "WASI 0.3's `async`, threads, GC and 64-bit memories are off; {HOW_TO_BUILD}"
        ))
    })
}

/// A component that is being read.
#[derive(Default)]
struct Scope {
    encoded: wasm_encoder::Component,
    /// What one instance of it weighs, with all that it instantiates.
    weight: u64,
    /// The weight of each module and component that it can name. One that it is handed has none.
    modules: Vec<Option<u64>>,
    components: Vec<Option<u64>>,
}

fn rewrite(engine: &Engine, binary: &[u8]) -> wasmtime::Result<Vec<u8>> {
    let (mut scope, mut outer) = (Scope::default(), Vec::<Scope>::new());
    let mut payloads = Parser::new(0).parse_all(binary);
    while let Some(payload) = payloads.next() {
        match payload? {
            Payload::ModuleSection { unchecked_range, .. } => {
                let weight = module_weight(&mut payloads)?;
                let module = binary.get(unchecked_range).unwrap_or_default();
                wasmtime::Module::validate(engine, module)?;
                let data = &nans::canonicalise(module)?;
                scope
                    .encoded
                    .section(&RawSection { id: ComponentSectionId::CoreModule as u8, data });
                scope.modules.push(Some(weight));
            }
            Payload::ComponentSection { .. } => {
                ensure!(outer.len() < MAX_DEPTH, "it nests components over {MAX_DEPTH} deep");
                outer.push(std::mem::take(&mut scope));
            }
            Payload::End(_) => {
                let Some(parent) = outer.pop() else { return Ok(scope.encoded.finish()) };
                let inner = std::mem::replace(&mut scope, parent);
                let data = inner.encoded.as_slice();
                scope
                    .encoded
                    .section(&RawSection { id: ComponentSectionId::Component as u8, data });
                scope.components.push(Some(INSTANCE_WEIGHT + inner.weight));
            }
            // It matters that a component's preamble is not taken for a module's, or the reverse.
            Payload::Version { encoding, .. } => {
                ensure!(encoding == wasmparser::Encoding::Component, "a section is mislabelled");
            }
            payload => {
                scope.weigh(&payload, &outer)?;
                if let Some((id, range)) = payload.as_section() {
                    scope.encoded.section(&RawSection { id, data: &binary[range] });
                }
            }
        }
    }
    bail!("it has no end")
}

/// Reads a nested module to its end.
fn module_weight<'a>(
    payloads: impl Iterator<Item = wasmparser::Result<Payload<'a>>>,
) -> wasmtime::Result<u64> {
    let mut weight = INSTANCE_WEIGHT;
    for payload in payloads {
        match payload? {
            Payload::End(_) => break,
            // All instances share these.
            Payload::CodeSectionStart { .. } | Payload::CustomSection(_) => {}
            Payload::DataSection(segments) => weight += u64::from(segments.count()),
            payload => weight += payload.as_section().map_or(0, |(_, range)| range.len() as u64),
        }
    }
    Ok(weight)
}

impl Scope {
    /// Follows what a section adds to the modules and components, and the instances that it makes.
    fn weigh(&mut self, payload: &Payload<'_>, outer: &[Self]) -> wasmtime::Result<()> {
        use ComponentExternalKind::{Component, Module};
        match payload {
            Payload::InstanceSection(section) => {
                for instance in section.clone() {
                    if let Instance::Instantiate { module_index, .. } = instance? {
                        self.instantiate(Module, module_index)?;
                    }
                }
            }
            Payload::ComponentInstanceSection(section) => {
                for instance in section.clone() {
                    if let ComponentInstance::Instantiate { component_index, .. } = instance? {
                        self.instantiate(Component, component_index)?;
                    }
                }
            }
            Payload::ComponentCanonicalSection(section) => {
                self.weight += section.range().len() as u64
            }
            Payload::ComponentImportSection(section) => {
                for import in section.clone() {
                    match import?.ty {
                        ComponentTypeRef::Module(_) => self.name(Module, None),
                        ComponentTypeRef::Component(_) => self.name(Component, None),
                        _ => {}
                    }
                }
            }
            Payload::ComponentExportSection(section) => {
                for export in section.clone() {
                    let export = export?;
                    self.name(export.kind, self.weight_of(export.kind, export.index));
                }
            }
            Payload::ComponentAliasSection(section) => {
                for alias in section.clone() {
                    match alias? {
                        ComponentAlias::InstanceExport { kind, .. } => self.name(kind, None),
                        ComponentAlias::Outer { kind, count, index } => {
                            let kind = match kind {
                                ComponentOuterAliasKind::CoreModule => Module,
                                ComponentOuterAliasKind::Component => Component,
                                _ => continue,
                            };
                            let owner = outer.iter().chain([&*self]).nth_back(count as usize);
                            self.name(kind, owner.and_then(|owner| owner.weight_of(kind, index)));
                        }
                        ComponentAlias::CoreInstanceExport { .. } => {}
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn name(&mut self, kind: ComponentExternalKind, weight: Option<u64>) {
        match kind {
            ComponentExternalKind::Module => self.modules.push(weight),
            ComponentExternalKind::Component => self.components.push(weight),
            _ => {}
        }
    }

    fn weight_of(&self, kind: ComponentExternalKind, index: u32) -> Option<u64> {
        let is_module = kind == ComponentExternalKind::Module;
        *if is_module { &self.modules } else { &self.components }.get(index as usize)?
    }

    fn instantiate(&mut self, kind: ComponentExternalKind, index: u32) -> wasmtime::Result<()> {
        self.weight += self.weight_of(kind, index).ok_or_else(|| {
            format_err!("it instantiates a {} that it does not itself define", kind.desc())
        })?;
        ensure!(self.weight <= MAX_WEIGHT, "it makes too many instances, or too large ones");
        Ok(())
    }
}
