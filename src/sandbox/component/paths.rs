//! The calls of `wasi:filesystem` that name a path beneath a directory.

use std::sync::Arc;

use wasmtime::component::Linker;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, DescriptorFlags, DescriptorStat, MetadataHashValue, NewTimestamp, PathFlags,
};

use super::call::{ComponentState, link_functions};
use super::descriptors::{Descriptor, OpenFile, TYPES, dir_fd};
use super::file_types;
use crate::files::{Action, Errno, FileReply, OpenFlags};
use crate::host::Host;
use crate::sandbox::Guest;
use crate::sandbox::wasi::{Wasi, checked_path, perform, stat, unexpected};

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_functions! { linker, TYPES,
        "[method]descriptor.open-at" => open_at(dir, lookup, path, how, access);
        "[method]descriptor.stat-at" => stat_at(dir, lookup, path);
        "[method]descriptor.metadata-hash-at" => metadata_hash_at(dir, lookup, path);
        "[method]descriptor.readlink-at" => readlink_at(dir, path);
        "[method]descriptor.set-times-at" => set_times_at(dir, lookup, path, accessed, modified);
        "[method]descriptor.create-directory-at" => create_directory_at(dir, path);
        "[method]descriptor.remove-directory-at" => remove_directory_at(dir, path);
        "[method]descriptor.unlink-file-at" => unlink_file_at(dir, path);
        "[method]descriptor.rename-at" => rename_at(dir, path, to_dir, to_path);
        "[method]descriptor.link-at" => link_at(dir, lookup, path, to_dir, to_path);
        "[method]descriptor.symlink-at" => symlink_at(dir, target, path);
    }
    Ok(())
}

fn follows(lookup: PathFlags) -> bool {
    lookup.contains(PathFlags::SYMLINK_FOLLOW)
}

async fn perform_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    path: String,
    action: Action,
) -> Wasi<FileReply> {
    let fd = dir_fd(host, state, &dir)?;
    perform(host, fd, Some(checked_path(path.as_bytes())?), action).await
}

async fn open_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    lookup: PathFlags,
    path: String,
    how: types::OpenFlags,
    access: DescriptorFlags,
) -> Wasi<Descriptor> {
    let flags = OpenFlags {
        read: access.contains(DescriptorFlags::READ),
        write: access.contains(DescriptorFlags::WRITE),
        append: false,
        create: how.contains(types::OpenFlags::CREATE),
        exclusive: how.contains(types::OpenFlags::EXCLUSIVE),
        truncate: how.contains(types::OpenFlags::TRUNCATE),
        directory: how.contains(types::OpenFlags::DIRECTORY),
        nofollow: !follows(lookup),
    };
    dir_fd(host, state, &dir)?;
    let any_sync = DescriptorFlags::FILE_INTEGRITY_SYNC
        | DescriptorFlags::DATA_INTEGRITY_SYNC
        | DescriptorFlags::REQUESTED_WRITE_SYNC;
    if access.intersects(any_sync) {
        return Err(Errno::Notsup.into());
    }
    if flags.directory && how != types::OpenFlags::DIRECTORY {
        return Err(Errno::Inval.into());
    }
    // Closes the files that the guest has dropped.
    state.relay.answer_requests(host).await?;
    let fd = host.files.table()?.next_fd();
    perform_at(host, state, dir, path, Action::Open(flags)).await?;
    Ok(state.push(Arc::new(OpenFile { fd, relay: state.relay.clone(), is_grant: false }))?)
}

async fn stat_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    lookup: PathFlags,
    path: String,
) -> Wasi<DescriptorStat> {
    let (fd, name) = (dir_fd(host, state, &dir)?, checked_path(path.as_bytes())?);
    stat(host, fd, Some(name), follows(lookup)).await.map(file_types::descriptor_stat)
}

async fn metadata_hash_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    lookup: PathFlags,
    path: String,
) -> Wasi<MetadataHashValue> {
    let (fd, name) = (dir_fd(host, state, &dir)?, checked_path(path.as_bytes())?);
    stat(host, fd, Some(name), follows(lookup)).await.map(file_types::metadata_hash)
}

async fn readlink_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    path: String,
) -> Wasi<String> {
    match perform_at(host, state, dir, path, Action::ReadLink).await? {
        FileReply::Target(target) => Ok(target),
        _ => Err(unexpected()),
    }
}

async fn set_times_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    lookup: PathFlags,
    path: String,
    accessed: NewTimestamp,
    modified: NewTimestamp,
) -> Wasi {
    let (accessed, modified) = (file_types::time(accessed)?, file_types::time(modified)?);
    let action = Action::SetTimes { follow: follows(lookup), accessed, modified };
    perform_at(host, state, dir, path, action).await.map(drop)
}

async fn create_directory_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    path: String,
) -> Wasi {
    perform_at(host, state, dir, path, Action::CreateDir).await.map(drop)
}

async fn remove_directory_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    path: String,
) -> Wasi {
    perform_at(host, state, dir, path, Action::RemoveDir).await.map(drop)
}

async fn unlink_file_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    path: String,
) -> Wasi {
    perform_at(host, state, dir, path, Action::Remove).await.map(drop)
}

async fn rename_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    path: String,
    to_dir: Descriptor,
    to_path: String,
) -> Wasi {
    let (to_fd, to_name) = (dir_fd(host, state, &to_dir)?, checked_path(to_path.as_bytes())?);
    perform_at(host, state, dir, path, Action::Rename { to_fd, to_name }).await.map(drop)
}

async fn link_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    lookup: PathFlags,
    path: String,
    to_dir: Descriptor,
    to_path: String,
) -> Wasi {
    dir_fd(host, state, &dir)?;
    let (to_fd, to_name) = (dir_fd(host, state, &to_dir)?, checked_path(to_path.as_bytes())?);
    if follows(lookup) {
        return Err(Errno::Inval.into());
    }
    perform_at(host, state, dir, path, Action::Link { to_fd, to_name }).await.map(drop)
}

async fn symlink_at(
    host: &mut Host,
    state: &mut ComponentState,
    dir: Descriptor,
    target: String,
    path: String,
) -> Wasi {
    let action = Action::Symlink { target: checked_path(target.as_bytes())? };
    perform_at(host, state, dir, path, action).await.map(drop)
}
