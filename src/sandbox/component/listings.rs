//! A directory's entries, which the record holds a page at a time.

use std::sync::Arc;

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::filesystem::types::DirectoryEntry;

use super::call::{ComponentState, link_functions};
use super::descriptors::{Descriptor, OpenFile, TYPES, dir_fd, link_resource};
use super::file_types;
use crate::Outcome;
use crate::base::outcome::Stop;
use crate::files::{Action, DirEntry, FileReply};
use crate::host::Host;
use crate::sandbox::Guest;
use crate::sandbox::wasi::{Wasi, perform, unexpected};

/// Each holds a page in the host's memory. A module can have as many: one for each open directory.
const MAX_UNFINISHED: usize = 256;

struct Listing {
    dir: Arc<OpenFile>,
    page: std::vec::IntoIter<DirEntry>,
    /// The last name of the page, if another page follows.
    next_after: Option<String>,
    /// Counts it among [`ComponentState::listings`].
    unfinished: Option<Arc<()>>,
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
    if Arc::strong_count(&state.listings) > MAX_UNFINISHED {
        let message = format!("a run may hold {MAX_UNFINISHED} listings of directories open");
        let help = "drop each listing when done with it, or read it to its end";
        return Err(Stop::limit(Outcome::DiskLimit, message, help).into());
    }
    let (dir, unfinished) = (Arc::clone(state.get(&dir)?), Some(Arc::clone(&state.listings)));
    let mut listing = Listing { dir, page: Default::default(), next_after: None, unfinished };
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
        let Some(after) = listing.next_after.clone() else {
            (listing.page, listing.unfinished) = (Default::default(), None);
            return Ok(None);
        };
        listing.fetch(host, Some(after)).await?;
    }
}
