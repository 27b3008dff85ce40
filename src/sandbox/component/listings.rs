//! A directory's entries, which the record holds a page at a time.

use std::sync::Arc;

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::filesystem::types::DirectoryEntry;

use super::call::{ComponentState, link_functions};
use super::descriptors::{Descriptor, OpenFile, TYPES, dir_fd, link_resource};
use super::file_types;
use crate::files::{Action, DirEntry, FileReply};
use crate::host::Host;
use crate::sandbox::Guest;
use crate::sandbox::wasi::{Wasi, perform, unexpected};

struct Listing {
    dir: Arc<OpenFile>,
    page: std::vec::IntoIter<DirEntry>,
    /// The last name of the page, if another page follows.
    next_after: Option<String>,
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_resource::<Listing>(linker, "directory-entry-stream")?;
    link_functions! { linker, TYPES,
        "[method]descriptor.read-directory" => read_directory(dir);
        "[method]directory-entry-stream.read-directory-entry" => read_directory_entry(listing);
    }
    Ok(())
}

impl Listing {
    async fn fetch(&mut self, host: &mut Host, after: Option<String>) -> Wasi {
        let action = Action::List { after };
        let FileReply::Listed(page) = perform(host, self.dir.fd, None, action).await? else {
            return Err(unexpected());
        };
        self.next_after = page.entries.last().filter(|_| page.more).map(|entry| entry.0.clone());
        self.page = page.entries.into_iter();
        Ok(())
    }
}

async fn read_directory(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
) -> Wasi<Resource<Listing>> {
    dir_fd(host, state, &dir)?;
    let dir = Arc::clone(state.get(&dir)?);
    let mut listing = Listing { dir, page: Default::default(), next_after: None };
    listing.fetch(host, None).await?;
    Ok(state.push(listing)?)
}

async fn read_directory_entry(
    host: &mut Host,
    state: &mut ComponentState,
    listing: Resource<Listing>,
) -> Wasi<Option<DirectoryEntry>> {
    let listing = state.get(&listing)?;
    loop {
        let next = listing.page.find(|entry| entry.0 != "." && entry.0 != "..");
        if let Some(DirEntry(name, kind, _)) = next {
            return Ok(Some(DirectoryEntry { type_: file_types::descriptor_type(kind), name }));
        }
        let Some(after) = listing.next_after.clone() else { return Ok(None) };
        listing.fetch(host, Some(after)).await?;
    }
}
