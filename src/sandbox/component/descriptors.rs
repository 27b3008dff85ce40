//! `wasi:filesystem` on the recorded files: the grants, and the calls on one descriptor.

use std::sync::Arc;

use wasmtime::component::{Linker, Resource, ResourceType};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Advice, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue,
    NewTimestamp,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, IoError};

use super::call::{ComponentState, link_functions};
use super::file_types;
use super::relay::{Relay, Request};
use super::streams::{FileInput, FileOutput};
use crate::files::{Action, Data, Errno, FileReply, MAX_TRANSFER};
use crate::host::Host;
use crate::sandbox::Guest;
use crate::sandbox::wasi::{self, Wasi, WasiError, perform, unexpected};

pub(super) const TYPES: &str = "wasi:filesystem/types@0.2.12";

pub(super) type Descriptor = Resource<Arc<OpenFile>>;

/// A number in the file sandbox's table. It stays open while a descriptor or a stream has it.
pub(super) struct OpenFile {
    pub fd: u32,
    pub relay: Relay,
    /// A grant is never closed: the guest can ask for it again.
    pub is_grant: bool,
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        if !self.is_grant {
            self.relay.send(Request::Close(self.fd));
        }
    }
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_resource::<Arc<OpenFile>>(linker, "descriptor")?;
    link_functions! { linker, TYPES,
        "[method]descriptor.read-via-stream" => read_via_stream(file, offset);
        "[method]descriptor.write-via-stream" => write_via_stream(file, offset);
        "[method]descriptor.append-via-stream" => append_via_stream(file);
        "[method]descriptor.advise" => advise(file, offset, length, advice);
        "[method]descriptor.sync" => sync(file);
        "[method]descriptor.sync-data" => sync(file);
        "[method]descriptor.get-flags" => get_flags(file);
        "[method]descriptor.get-type" => get_type(file);
        "[method]descriptor.set-size" => set_size(file, size);
        "[method]descriptor.set-times" => set_times(file, accessed, modified);
        "[method]descriptor.read" => read(file, length, offset);
        "[method]descriptor.write" => write(file, data, offset);
        "[method]descriptor.stat" => stat(file);
        "[method]descriptor.metadata-hash" => metadata_hash(file);
        "[method]descriptor.is-same-object" => is_same_object(file, other);
        "filesystem-error-code" => filesystem_error_code(error);
    }
    link_functions! { linker, "wasi:filesystem/preopens@0.2.12", "get-directories" => grants(); }
    Ok(())
}

pub(super) fn link_resource<T: 'static>(
    linker: &mut Linker<Guest>,
    name: &str,
) -> wasmtime::Result<()> {
    linker.instance(TYPES)?.resource(name, ResourceType::host::<T>(), |mut store, index| {
        store.data_mut().parts().1.table.delete(Resource::<T>::new_own(index))?;
        Ok(())
    })
}

/// The number of a descriptor that must be a directory's.
pub(super) fn dir_fd(host: &mut Host, state: &mut ComponentState, dir: &Descriptor) -> Wasi<u32> {
    let fd = state.get(dir)?.fd;
    if host.files.table()?.get(fd)?.is_dir { Ok(fd) } else { Err(Errno::Notdir.into()) }
}

/// A descriptor that must not be a directory's.
fn plain_file(
    host: &mut Host,
    state: &mut ComponentState,
    file: &Descriptor,
) -> Wasi<Arc<OpenFile>> {
    let file = state.get(file)?;
    host.files.table()?.file(file.fd)?;
    Ok(Arc::clone(file))
}

pub(super) async fn read_some(host: &mut Host, fd: u32, offset: u64, length: u64) -> Wasi<Vec<u8>> {
    let len = length.min(MAX_TRANSFER.into()) as u32;
    match perform(host, fd, None, Action::Read { offset, len }).await? {
        FileReply::Data(Data(data)) => Ok(data),
        _ => Err(unexpected()),
    }
}

/// With no offset, an append.
pub(super) async fn write_all(
    host: &mut Host,
    fd: u32,
    mut offset: Option<u64>,
    mut rest: &[u8],
) -> Wasi {
    while !rest.is_empty() {
        let data = Data(rest[..rest.len().min(MAX_TRANSFER as usize)].to_vec());
        let len = match perform(host, fd, None, Action::Write { offset, data }).await? {
            FileReply::Wrote { len: 0, .. } => return Err(Errno::Io.into()),
            FileReply::Wrote { len, .. } => len,
            _ => return Err(unexpected()),
        };
        offset = offset.map(|offset| offset.saturating_add(len.into()));
        rest = &rest[len as usize..];
    }
    Ok(())
}

async fn grants(
    host: &mut Host,
    state: &mut ComponentState,
) -> wasmtime::Result<(Vec<(Descriptor, String)>,)> {
    let mut grants = Vec::new();
    if let Ok(table) = host.files.table() {
        for (fd, path) in (3..).map_while(|fd| Some((fd, table.preopen(fd)?))) {
            let dir = OpenFile { fd, relay: state.relay.clone(), is_grant: true };
            grants.push((state.push(Arc::new(dir))?, path.to_owned()));
        }
    }
    Ok((grants,))
}

async fn read_via_stream(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
    offset: u64,
) -> Wasi<Resource<DynInputStream>> {
    let file = Arc::clone(state.get(&file)?);
    if host.files.table()?.get(file.fd)?.is_dir {
        return Err(Errno::Isdir.into());
    }
    Ok(state.push(FileInput::open(file, offset))?)
}

async fn write_via_stream(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
    offset: u64,
) -> Wasi<Resource<DynOutputStream>> {
    let stream = FileOutput::open(plain_file(host, state, &file)?, Some(offset));
    Ok(state.push(stream)?)
}

async fn append_via_stream(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
) -> Wasi<Resource<DynOutputStream>> {
    let stream = FileOutput::open(plain_file(host, state, &file)?, None);
    Ok(state.push(stream)?)
}

async fn advise(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
    _: u64,
    _: u64,
    _: Advice,
) -> Wasi {
    plain_file(host, state, &file).map(drop)
}

async fn sync(host: &mut Host, state: &mut ComponentState, file: Descriptor) -> Wasi {
    perform(host, state.get(&file)?.fd, None, Action::Sync).await.map(drop)
}

async fn get_flags(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
) -> Wasi<DescriptorFlags> {
    let file = state.get(&file)?;
    // Even under a read-only grant, so that the change is tried, and the operator is told why it failed.
    if file.is_grant {
        return Ok(DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY);
    }
    let opened = host.files.table()?.get(file.fd)?.flags;
    let flag = |is_set, flag| if is_set { flag } else { DescriptorFlags::empty() };
    Ok(flag(opened.reads(), DescriptorFlags::READ) | flag(opened.writes(), DescriptorFlags::WRITE))
}

async fn get_type(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
) -> Wasi<DescriptorType> {
    let is_dir = host.files.table()?.get(state.get(&file)?.fd)?.is_dir;
    Ok(if is_dir { DescriptorType::Directory } else { DescriptorType::RegularFile })
}

async fn set_size(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
    size: u64,
) -> Wasi {
    perform(host, state.get(&file)?.fd, None, Action::Resize { size }).await.map(drop)
}

async fn set_times(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
    accessed: NewTimestamp,
    modified: NewTimestamp,
) -> Wasi {
    let (accessed, modified) = (file_types::time(accessed)?, file_types::time(modified)?);
    let action = Action::SetTimes { follow: true, accessed, modified };
    perform(host, state.get(&file)?.fd, None, action).await.map(drop)
}

/// Gives the bytes, and whether there were none.
async fn read(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
    length: u64,
    offset: u64,
) -> Wasi<(Vec<u8>, bool)> {
    let data = read_some(host, state.get(&file)?.fd, offset, length).await?;
    let has_ended = data.is_empty();
    Ok((data, has_ended))
}

async fn write(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
    data: Vec<u8>,
    offset: u64,
) -> Wasi<u64> {
    let fd = state.get(&file)?.fd;
    if !host.files.table()?.file(fd)?.flags.writes() {
        return Err(Errno::Badf.into());
    }
    write_all(host, fd, Some(offset), &data).await.map(|()| data.len() as u64)
}

async fn stat(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
) -> Wasi<DescriptorStat> {
    wasi::stat(host, state.get(&file)?.fd, None, true).await.map(file_types::descriptor_stat)
}

async fn metadata_hash(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
) -> Wasi<MetadataHashValue> {
    wasi::stat(host, state.get(&file)?.fd, None, true).await.map(file_types::metadata_hash)
}

async fn is_same_object(
    host: &mut Host,
    state: &mut ComponentState,
    file: Descriptor,
    other: Descriptor,
) -> wasmtime::Result<(bool,)> {
    let mut identities = Vec::new();
    for file in [file, other] {
        match metadata_hash(host, state, file).await {
            Ok(hash) => identities.push((hash.lower, hash.upper)),
            Err(WasiError::Errno(_)) => return Ok((false,)),
            Err(WasiError::Stop(stop)) => return Err(stop.into()),
        }
    }
    Ok((identities[0] == identities[1],))
}

async fn filesystem_error_code(
    _: &mut Host,
    state: &mut ComponentState,
    error: Resource<IoError>,
) -> wasmtime::Result<(Option<ErrorCode>,)> {
    Ok((state.get(&error)?.downcast_ref().copied(),))
}
