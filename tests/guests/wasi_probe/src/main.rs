//! Makes the calls of `wasi:filesystem` that its arguments spell, and prints what each gave.
//!
//! An argument is a call's name, the slot of its descriptor, and its other words. The grants are in
//! the first slots, and a slot's number wraps round. What two hosts may rightly differ in is left out.

use wasip2::clocks::wall_clock::Datetime;
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::*;
use wasip2::io::streams::{OutputStream, StreamError};

fn main() {
    let mut slots: Vec<_> = get_directories().into_iter().map(|(dir, _)| dir).collect();
    let grants = slots.len();
    for call in std::env::args().skip(1) {
        let words: Vec<_> = call.split(' ').collect();
        let number = |at: usize| words[at].parse::<u64>().unwrap();
        let index = |at: usize| number(at) as usize % slots.len();
        let lookup = |at: usize| PathFlags::from_bits_truncate(number(at) as u8);
        let time = |at| NewTimestamp::Timestamp(Datetime { seconds: number(at), nanoseconds: 5 });
        let file = &slots[index(1)];
        let said = match words[0] {
            "open" => {
                let how = OpenFlags::from_bits_truncate(number(4) as u8);
                let access = DescriptorFlags::from_bits_truncate(number(5) as u8);
                show(file.open_at(lookup(2), words[3], how, access).map(|file| slots.push(file)))
            }
            "close" => show(Ok((slots.len() > grants).then(|| drop(slots.pop())))),
            "type" => show(file.get_type()),
            "flags" if index(1) < grants => show(file.get_flags().map(drop)),
            "flags" => show(file.get_flags()),
            "advise" => show(file.advise(0, 1, Advice::Normal)),
            "sync" => show(file.sync().and(file.sync_data())),
            "resize" => show(file.set_size(number(2))),
            "touch" if file.get_type() == Ok(DescriptorType::Directory) => "left out".into(),
            "touch" => {
                show(file.set_times(NewTimestamp::NoChange, time(2)).and(file.stat()).map(modified))
            }
            "touch-at" => {
                let set = file.set_times_at(lookup(2), words[3], time(4), time(4));
                show(set.and(file.stat_at(lookup(2), words[3])).map(modified))
            }
            "stat" => show(file.stat().map(steady)),
            "stat-at" => show(file.stat_at(lookup(2), words[3]).map(steady)),
            "same" => show(Ok(file.is_same_object(&slots[index(2)]))),
            "hash" => show(slots[index(2)].metadata_hash().and_then(|other| {
                let hash = file.metadata_hash_at(lookup(3), words[4])?;
                Ok((hash.lower, hash.upper) == (other.lower, other.upper))
            })),
            "read" => show(file.read(number(2), number(3))),
            "write" => show(file.write(words[2].as_bytes(), number(3))),
            "stream-read" => show(file.read_via_stream(number(2)).map(|stream| {
                let skipped = stream.blocking_skip(1).map_err(code);
                (
                    skipped,
                    [3, 100, 1, 1].map(|length| stream.blocking_read(length).map_err(code)),
                )
            })),
            "stream-write" => show(file.write_via_stream(number(3)).map(|to| write(to, words[2]))),
            "append" => show(file.append_via_stream().map(|to| write(to, words[2]))),
            "splice" => show(file.append_via_stream().and_then(|to| {
                let from = slots[index(2)].read_via_stream(0)?;
                Ok(to.blocking_splice(&from, 4).map_err(code))
            })),
            // The stream must keep its file open, whatever is opened after it.
            "outlive" => {
                let open = |path| {
                    file.open_at(
                        PathFlags::empty(),
                        path,
                        OpenFlags::empty(),
                        DescriptorFlags::READ,
                    )
                };
                show(open(words[2]).and_then(|first| first.read_via_stream(0)).map(|stream| {
                    let _later = open(".");
                    stream.blocking_read(100).map_err(code)
                }))
            }
            "list" => show(file.read_directory().and_then(list)),
            // Opens so many listings, reads so many entries of each, and drops none.
            "hoard" => show((0..number(2)).try_for_each(|_| {
                let listing = std::mem::ManuallyDrop::new(file.read_directory()?);
                (0..number(3)).try_for_each(|_| listing.read_directory_entry().map(drop))
            })),
            "mkdir" => show(file.create_directory_at(words[2])),
            "rmdir" => show(file.remove_directory_at(words[2])),
            "unlink" => show(file.unlink_file_at(words[2])),
            "readlink" => show(file.readlink_at(words[2])),
            "symlink" => show(file.symlink_at(words[2], words[3])),
            "rename" => show(file.rename_at(words[2], &slots[index(3)], words[4])),
            "link" => show(file.link_at(lookup(2), words[3], &slots[index(4)], words[5])),
            other => panic!("there is no call {other}"),
        };
        println!("{call}: {said}");
    }
}

fn show(result: Result<impl std::fmt::Debug, ErrorCode>) -> String {
    format!("{:?}", result.map_err(|code| code.name()))
}

fn code(error: StreamError) -> Option<&'static str> {
    match error {
        StreamError::LastOperationFailed(error) => {
            filesystem_error_code(&error).map(|it| it.name())
        }
        StreamError::Closed => Some("closed"),
    }
}

fn steady(stat: DescriptorStat) -> (DescriptorType, Option<(u64, u64)>) {
    let is_dir = stat.type_ == DescriptorType::Directory;
    (stat.type_, (!is_dir).then_some((stat.size, stat.link_count)))
}

fn modified(stat: DescriptorStat) -> Option<Datetime> {
    stat.data_modification_timestamp
}

/// Writes in each of the three ways.
fn write(stream: OutputStream, text: &str) -> [Result<(), Option<&'static str>>; 3] {
    let unblocked = || {
        stream.subscribe().block();
        stream.check_write()?;
        stream.write(text.as_bytes())?;
        stream.blocking_flush()
    };
    let blocked = || stream.blocking_write_and_flush(text.as_bytes());
    [unblocked(), blocked(), stream.blocking_write_zeroes_and_flush(1)].map(|it| it.map_err(code))
}

fn list(stream: DirectoryEntryStream) -> Result<Vec<(String, DescriptorType)>, ErrorCode> {
    let mut entries = Vec::new();
    while let Some(entry) = stream.read_directory_entry()? {
        entries.push((entry.name, entry.type_));
    }
    entries.sort();
    Ok(entries)
}
