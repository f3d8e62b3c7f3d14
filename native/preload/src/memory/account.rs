//! The file in which a lease's processes say how much they use of each card.
//!
//! It is a row of records. A record counts only while its first byte is locked, and the kernel drops that
//! lock when the process dies. So nothing is ever cleaned up, and no pid is needed, which would mean nothing
//! in another container. The lock is the open file's: like the memory itself, it lasts while a forked child
//! keeps the driver's files open.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::settings::ACCOUNT;
use crate::{lock, stop};

/// A record is the card's name, padded with zeros, the bytes in use, and the bytes that a context took.
/// Little-endian.
pub const CARD_BYTES: usize = 48;
const RECORD_BYTES: usize = CARD_BYTES + 16;
/// Locked by the process that is reading and writing. No record starts here.
const TURN_BYTE: usize = 1;

/// The turn is the process's, so its threads need one among themselves.
static THREADS: Mutex<()> = Mutex::new(());
/// The process that has records. A forked child has none, and may have been born with `THREADS` locked.
static MEMBER: AtomicU32 = AtomicU32::new(0);

pub fn is_member() -> bool {
    MEMBER.load(Relaxed) == std::process::id()
}

fn or_stop<T>(result: io::Result<T>) -> T {
    result.unwrap_or_else(|cause| {
        let path = std::env::var_os(ACCOUNT).unwrap_or_default();
        stop(format!(
            "Its memory is counted in the file that {ACCOUNT} names, {path:?}, which cannot be used: {cause}."
        ))
    })
}

/// In a sticky folder, Linux may refuse to open another user's file with `O_CREAT`, so that is tried last.
fn open() -> File {
    let path = std::env::var_os(ACCOUNT).unwrap_or_default();
    let open = |creates| {
        File::options()
            .read(true)
            .write(true)
            .create(creates)
            .custom_flags(libc::O_NOFOLLOW)
            .open(&path)
    };
    or_stop(open(false).or_else(|cause| match cause.kind() {
        ErrorKind::NotFound => open(true),
        _ => Err(cause),
    }))
}

/// Returns the kind of lock that the kernel left in the request.
fn lock_byte(file: &File, command: i32, kind: i32, at: usize) -> io::Result<i32> {
    let mut request = libc::flock {
        l_type: kind as _,
        l_whence: 0,
        l_start: at as _,
        l_len: 1,
        l_pid: 0,
    };
    // SAFETY: The pointer is to a local.
    while unsafe { libc::fcntl(file.as_raw_fd(), command, &mut request) } != 0 {
        let cause = io::Error::last_os_error();
        if cause.kind() != ErrorKind::Interrupted {
            return Err(cause);
        }
    }
    Ok(request.l_type.into())
}

fn in_turn<T>(file: &File, work: impl FnOnce() -> io::Result<T>) -> T {
    or_stop(lock_byte(file, libc::F_SETLKW, libc::F_WRLCK, TURN_BYTE));
    let result = or_stop(work());
    or_stop(lock_byte(file, libc::F_SETLK, libc::F_UNLCK, TURN_BYTE));
    result
}

fn padded(card: &str) -> [u8; CARD_BYTES] {
    std::array::from_fn(|at| card.as_bytes().get(at).copied().unwrap_or(0))
}

#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub used: u64,
    pub context: u64,
}

/// The sum of what others use, and the most that a context has taken. A file does not see its own lock.
fn others(file: &File, card: &str) -> io::Result<Figures> {
    let mut records = vec![0; file.metadata()?.len() as usize];
    file.read_exact_at(&mut records, 0)?;
    let (card, mut all) = (padded(card), Figures::default());
    for (index, record) in records
        .chunks_exact(RECORD_BYTES)
        .enumerate()
        .filter(|(_, record)| record.starts_with(&card))
    {
        let number =
            |at: usize| u64::from_le_bytes(std::array::from_fn(|byte| record[CARD_BYTES + at + byte]));
        all.context = all.context.max(number(8));
        if lock_byte(file, libc::F_OFD_GETLK, libc::F_WRLCK, index * RECORD_BYTES)? != libc::F_UNLCK {
            all.used = all.used.saturating_add(number(0));
        }
    }
    Ok(all)
}

/// For a process that only watches.
pub fn used_by_lease(card: &str) -> u64 {
    // Closing the file ends the turn of any thread.
    let _threads = is_member().then(|| lock(&THREADS));
    let file = open();
    in_turn(&file, || others(&file, card)).used
}

/// This process's record for one card.
pub struct Record {
    file: File,
    card: &'static str,
    at: usize,
}

impl Record {
    pub fn claim(card: &'static str) -> Self {
        MEMBER.store(std::process::id(), Relaxed);
        let (_threads, mut record) = (
            lock(&THREADS),
            Self {
                file: open(),
                card,
                at: 0,
            },
        );
        let Self { file, at, .. } = &mut record;
        in_turn(file, || {
            let context = others(file, card)?.context;
            while let Err(cause) = lock_byte(file, libc::F_OFD_SETLK, libc::F_WRLCK, *at) {
                if cause.kind() != ErrorKind::WouldBlock {
                    return Err(cause);
                }
                *at += RECORD_BYTES;
            }
            write(file, *at, card, Figures { used: 0, context })
        });
        record
    }

    /// Writes what `decide` makes of the others' figures, and returns those. No other process writes in
    /// between.
    pub fn update(&self, decide: impl FnOnce(Figures) -> Figures) -> Figures {
        let _threads = lock(&THREADS);
        in_turn(&self.file, || {
            let others = others(&self.file, self.card)?;
            write(&self.file, self.at, self.card, decide(others)).map(|()| others)
        })
    }
}

fn write(file: &File, at: usize, card: &str, Figures { used, context }: Figures) -> io::Result<()> {
    file.write_all_at(
        &[&padded(card)[..], &used.to_le_bytes(), &context.to_le_bytes()].concat(),
        at as u64,
    )
}
