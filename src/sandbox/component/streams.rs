//! `wasi:io/streams`: wasmtime-wasi's calls, over streams that lead to the logs and to recorded files.
//!
//! A read always waits for its bytes, and a write is made before its call returns. So a stream is
//! always ready, whatever the disk's speed.

use std::sync::Arc;

use tokio_util::bytes::Bytes;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::async_trait;
use wasmtime_wasi::p2::bindings::io::streams::{HostInputStream, HostOutputStream};
use wasmtime_wasi::p2::bindings::io::{error, streams};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, InputStream, IoError, OutputStream};
use wasmtime_wasi::p2::{Pollable, StreamError, StreamResult};

use super::call::{ComponentState, link_functions};
use super::descriptors::OpenFile;
use super::file_types::error_code;
use super::relay::{Answer, Relay, Request};
use crate::files::{Errno, MAX_TRANSFER};
use crate::host::{Host, Stream};
use crate::sandbox::Guest;

type Input = Resource<DynInputStream>;
type Output = Resource<DynOutputStream>;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    fn table(guest: &mut Guest) -> &mut ResourceTable {
        &mut guest.parts().1.table
    }
    error::add_to_linker::<_, HasSelf<ResourceTable>>(linker, table)?;
    streams::add_to_linker::<_, HasSelf<ResourceTable>>(linker, table)?;
    link_functions! { linker, "wasi:io/error@0.2.12",
        "[method]error.to-debug-string" => describe(error);
    }
    link_functions! { linker, "wasi:io/streams@0.2.12",
        "[method]input-stream.read" => blocking_read(stream, length);
        "[method]input-stream.blocking-read" => blocking_read(stream, length);
        "[method]input-stream.skip" => blocking_skip(stream, length);
        "[method]input-stream.blocking-skip" => blocking_skip(stream, length);
        "[method]output-stream.write" => write(stream, bytes);
        "[method]output-stream.blocking-write-and-flush" => blocking_write_and_flush(stream, bytes);
        "[method]output-stream.write-zeroes" => write_zeroes(stream, length);
        "[method]output-stream.blocking-write-zeroes-and-flush" =>
            blocking_write_zeroes_and_flush(stream, length);
        "[method]output-stream.splice" => blocking_splice(stream, source, length);
        "[method]output-stream.blocking-splice" => blocking_splice(stream, source, length);
    }
    Ok(())
}

/// Defines each function as wasmtime-wasi's of that name, with the host there to serve it.
macro_rules! relayed {
    ($(fn $name:ident($($arg:ident: $type:ty),*) -> $value:ty $(, $await:ident)?;)+) => {$(
        async fn $name(
            host: &mut Host,
            ComponentState { table, relay, .. }: &mut ComponentState,
            $($arg: $type),*
        ) -> StreamResult<$value> {
            let served = relay.serve(host, async { table.$name($($arg),*)$(.$await)? }).await;
            served.map_err(|stop| StreamError::Trap(stop.into()))?
        }
    )+};
}

relayed! {
    fn blocking_read(stream: Input, length: u64) -> Vec<u8>, await;
    fn blocking_skip(stream: Input, length: u64) -> u64, await;
    fn write(stream: Output, bytes: Vec<u8>) -> ();
    fn blocking_write_and_flush(stream: Output, bytes: Vec<u8>) -> (), await;
    fn write_zeroes(stream: Output, length: u64) -> ();
    fn blocking_write_zeroes_and_flush(stream: Output, length: u64) -> (), await;
    fn blocking_splice(stream: Output, source: Input, length: u64) -> u64, await;
}

/// wasmtime-wasi's own text could hold a backtrace of the host.
async fn describe(
    _: &mut Host,
    state: &mut ComponentState,
    error: Resource<IoError>,
) -> wasmtime::Result<(String,)> {
    Ok((state.get(&error)?.to_string(),))
}

fn failed(errno: Errno) -> StreamError {
    StreamError::LastOperationFailed(error_code(errno).into())
}

pub(super) struct LogOutput {
    relay: Relay,
    stream: Stream,
}

impl LogOutput {
    pub fn open(relay: &Relay, stream: Stream) -> DynOutputStream {
        Box::new(Self { relay: relay.clone(), stream })
    }
}

#[async_trait]
impl Pollable for LogOutput {
    async fn ready(&mut self) {}
}

impl OutputStream for LogOutput {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.relay.send(Request::Log(self.stream, bytes));
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_TRANSFER as usize)
    }
}

pub(super) struct FileInput {
    file: Arc<OpenFile>,
    /// `None` once it has ended or failed.
    offset: Option<u64>,
}

impl FileInput {
    pub fn open(file: Arc<OpenFile>, offset: u64) -> DynInputStream {
        Box::new(Self { file, offset: Some(offset) })
    }
}

#[async_trait]
impl Pollable for FileInput {
    async fn ready(&mut self) {}
}

#[async_trait]
impl InputStream for FileInput {
    fn read(&mut self, _: usize) -> StreamResult<Bytes> {
        Err(StreamError::trap("every read is linked as a blocking one"))
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        let offset = self.offset.ok_or(StreamError::Closed)?;
        if size == 0 {
            return Ok(Bytes::new());
        }
        let (fd, length, answer) = (self.file.fd, size as u64, Answer::new());
        self.file.relay.send(Request::Read { fd, offset, length, answer: answer.clone() });
        answer.wait().await;
        self.offset = None;
        match answer.take().transpose().map_err(failed)? {
            Some(data) if !data.is_empty() => {
                self.offset = Some(offset.saturating_add(data.len() as u64));
                Ok(data.into())
            }
            _ => Err(StreamError::Closed),
        }
    }
}

pub(super) struct FileOutput {
    file: Arc<OpenFile>,
    /// `None` to append.
    offset: Option<u64>,
    /// The last write, until the guest has learnt how it went.
    last_write: Option<Answer<()>>,
    has_failed: bool,
}

impl FileOutput {
    pub fn open(file: Arc<OpenFile>, offset: Option<u64>) -> DynOutputStream {
        Box::new(Self { file, offset, last_write: None, has_failed: false })
    }
}

#[async_trait]
impl Pollable for FileOutput {
    async fn ready(&mut self) {
        if let Some(answer) = &self.last_write {
            answer.wait().await;
        }
    }
}

impl OutputStream for FileOutput {
    fn write(&mut self, data: Bytes) -> StreamResult<()> {
        self.flush()?;
        let (fd, offset, answer) = (self.file.fd, self.offset, Answer::new());
        self.offset = offset.map(|offset| offset.saturating_add(data.len() as u64));
        self.last_write = Some(answer.clone());
        self.file.relay.send(Request::Write { fd, offset, data, answer });
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        if self.has_failed {
            return Err(StreamError::Closed);
        }
        let Some(written) = self.last_write.as_ref().and_then(Answer::take) else { return Ok(()) };
        (self.last_write, self.has_failed) = (None, written.is_err());
        written.map_err(failed)
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.flush().map(|()| MAX_TRANSFER as usize)
    }
}
