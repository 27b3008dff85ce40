//! Native code, which is a module's or a component's: as it is loaded, and once it is linked.

#[cfg(feature = "component")]
use wasmtime::component::Component;
use wasmtime::{Engine, InstancePre, Module, ResourcesRequired};

#[cfg(feature = "component")]
use super::component::LinkedComponent;
use super::{Guest, abi, link};
use crate::Result;

pub(super) enum Compiled {
    Module(Module),
    #[cfg(feature = "component")]
    Component(Component),
}

/// Code that meets the ABI, ready to be instantiated.
pub(super) enum Linked {
    Module(InstancePre<Guest>),
    #[cfg(feature = "component")]
    Component(LinkedComponent),
}

impl Linked {
    pub fn engine(&self) -> &Engine {
        match self {
            Self::Module(linked) => linked.module().engine(),
            #[cfg(feature = "component")]
            Self::Component(linked) => linked.component().engine(),
        }
    }

    pub fn serialize(&self) -> wasmtime::Result<Vec<u8>> {
        match self {
            Self::Module(linked) => linked.module().serialize(),
            #[cfg(feature = "component")]
            Self::Component(linked) => linked.component().serialize(),
        }
    }

    pub fn needs(&self) -> ResourcesRequired {
        match self {
            Self::Module(linked) => linked.module().resources_required(),
            #[cfg(feature = "component")]
            Self::Component(linked) => linked.needs(),
        }
    }

    /// How many of the pool's slots it takes. Each has one memory and one table.
    pub fn slots(&self) -> u32 {
        match self {
            Self::Module(_) => 1,
            #[cfg(feature = "component")]
            Self::Component(linked) => linked.slots,
        }
    }

    pub fn starts_calls(&self) -> bool {
        match self {
            Self::Module(linked) => abi::starts_calls(linked.module()),
            #[cfg(feature = "component")]
            Self::Component(linked) => linked.starts_calls(),
        }
    }

    pub fn refuse_private_imports(&self) -> Result<()> {
        match self {
            Self::Module(linked) => link::refuse_private_imports(linked.module()),
            #[cfg(feature = "component")]
            Self::Component(_) => Ok(()),
        }
    }
}
