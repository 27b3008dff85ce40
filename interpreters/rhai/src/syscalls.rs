//! Safe forms of the WASI calls that the library makes. Each is a line of the journal, so they move
//! much at once, and they bypass libc, which hides whether a path lies in any grant.
#![allow(unsafe_code, reason = "calls the host's imports, which stay within the buffers given")]

use wasi::{Errno, Fd};

const STDOUT: Fd = 1;
const FIRST_GRANT: Fd = 3;
const BUFFER: usize = 256 * 1024;

pub fn print_line(text: &str) {
    // A log that cannot be written is no reason to stop the script.
    let _ = write_all(STDOUT, [text, "\n"].concat().as_bytes());
}

pub fn random_seed() -> u64 {
    let mut seed = [0; 8];
    unsafe { wasi::random_get(seed.as_mut_ptr(), seed.len()) }.expect("the host has randomness");
    u64::from_le_bytes(seed)
}

/// The granted directories, with the names that the guest knows them by.
pub fn grants() -> Vec<(Fd, String)> {
    let grant = |fd| unsafe {
        let mut name = vec![0; wasi::fd_prestat_get(fd).ok()?.u.dir.pr_name_len];
        wasi::fd_prestat_dir_name(fd, name.as_mut_ptr(), name.len()).ok()?;
        Some((fd, String::from_utf8_lossy(&name).into_owned()))
    };
    (FIRST_GRANT..).map_while(grant).collect()
}

pub struct File(Fd);

impl File {
    pub fn open(grant: Fd, path: &str) -> Result<Self, Errno> {
        Self::open_with(grant, path, 0, wasi::RIGHTS_FD_READ)
    }

    pub fn open_directory(grant: Fd, path: &str) -> Result<Self, Errno> {
        Self::open_with(grant, path, wasi::OFLAGS_DIRECTORY, wasi::RIGHTS_FD_READDIR)
    }

    pub fn create(grant: Fd, path: &str) -> Result<Self, Errno> {
        Self::open_with(grant, path, wasi::OFLAGS_CREAT | wasi::OFLAGS_TRUNC, wasi::RIGHTS_FD_WRITE)
    }

    fn open_with(grant: Fd, path: &str, flags: u16, rights: u64) -> Result<Self, Errno> {
        let follow = wasi::LOOKUPFLAGS_SYMLINK_FOLLOW;
        unsafe { wasi::path_open(grant, follow, path, flags, rights, 0, 0) }.map(Self)
    }

    pub fn read_all(&self) -> Result<Vec<u8>, Errno> {
        let mut bytes = Vec::<u8>::new();
        loop {
            if bytes.len() == bytes.capacity() {
                bytes.reserve(BUFFER);
            }
            let room = bytes.spare_capacity_mut();
            let room = wasi::Iovec { buf: room.as_mut_ptr().cast(), buf_len: room.len() };
            match unsafe { wasi::fd_read(self.0, &[room]) }? {
                0 => return Ok(bytes),
                filled => unsafe { bytes.set_len(bytes.len() + filled) },
            }
        }
    }

    pub fn write_all(&self, bytes: &[u8]) -> Result<(), Errno> {
        write_all(self.0, bytes)
    }

    /// The names in a directory, `.` and `..` among them.
    pub fn names(&self) -> Result<Vec<String>, Errno> {
        let mut names = Vec::new();
        let mut buffer = vec![0; BUFFER];
        let mut cookie = 0;
        loop {
            let filled = unsafe { wasi::fd_readdir(self.0, buffer.as_mut_ptr(), BUFFER, cookie) }?;
            let mut rest = &buffer[..filled];
            // The last entry of a full buffer may be cut, and then comes again.
            while let Some((entry, tail)) = rest.split_at_checked(size_of::<wasi::Dirent>()) {
                let entry = unsafe { entry.as_ptr().cast::<wasi::Dirent>().read_unaligned() };
                let Some((name, tail)) = tail.split_at_checked(entry.d_namlen as usize) else {
                    break;
                };
                names.push(String::from_utf8_lossy(name).into_owned());
                (cookie, rest) = (entry.d_next, tail);
            }
            if filled < BUFFER {
                return Ok(names);
            }
        }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        let _ = unsafe { wasi::fd_close(self.0) };
    }
}

pub fn create_directory(grant: Fd, path: &str) -> Result<(), Errno> {
    unsafe { wasi::path_create_directory(grant, path) }
}

fn write_all(fd: Fd, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        let data = wasi::Ciovec { buf: bytes.as_ptr(), buf_len: bytes.len() };
        match unsafe { wasi::fd_write(fd, &[data]) }? {
            0 => return Err(wasi::ERRNO_IO),
            written => bytes = &bytes[written..],
        }
    }
    Ok(())
}
