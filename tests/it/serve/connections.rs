//! The server's sockets: how many there may be, and how long a client may dawdle on one.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use super::wire::{Client, Listening, NEWEST, PATIENCE};
use super::{assert_says, eventually};
use crate::support::Home;

const PROBE: &str = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n";

fn open(server: &Listening, request: &str) -> TcpStream {
    let address = server.url.trim_start_matches("http://").trim_end_matches("/mcp");
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

/// Whether the server answers a probe, and leaves the connection open.
fn is_served(mut stream: &TcpStream) -> bool {
    let mut start = [0; 12];
    stream.read_exact(&mut start).is_ok() && start == *b"HTTP/1.1 200"
}

/// All that the server says before it hangs up, while we send it `drip` every second.
fn last_words(mut stream: TcpStream, drip: &str) -> String {
    stream.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
    let (began, mut said) = (Instant::now(), Vec::new());
    while stream.read_to_end(&mut said).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
        assert!(began.elapsed() < PATIENCE, "the server never hung up");
        let _ = stream.write_all(drip.as_bytes());
    }
    String::from_utf8(said).unwrap()
}

/// Sends requests and reads no reply, until the server hangs up.
fn never_read(mut stream: TcpStream) {
    stream.set_write_timeout(Some(PATIENCE)).unwrap();
    let requests = PROBE.repeat(1000);
    let error =
        std::iter::repeat_with(|| stream.write_all(requests.as_bytes())).find_map(Result::err);
    assert_ne!(error.unwrap().kind(), ErrorKind::WouldBlock, "the server never hung up");
}

#[test]
fn connections_beyond_the_cap_are_refused_as_busy_until_one_closes() {
    let home = Home::new();
    let server = Listening::start(&home, &["--max-sessions", "1"]);
    let mut held: Vec<_> = (0..2 + 64).map(|_| open(&server, PROBE)).collect();
    assert!(held.iter().all(is_served));
    let refusal = last_words(open(&server, ""), "");
    assert!(refusal.starts_with("HTTP/1.1 503"), "{refusal}");
    assert!(refusal.ends_with("\r\n\r\nbusy: too many connections\n"), "{refusal}");

    held.pop();
    eventually("its place comes free", || is_served(&open(&server, PROBE)));
}

/// This waits out the server's 30 seconds once, for all five.
#[test]
fn a_client_that_is_silent_slow_to_send_or_never_reads_is_dropped_and_holds_up_no_other() {
    let home = Home::new();
    let server = Listening::start(&home, &[]);
    let post = "POST /mcp HTTP/1.1\r\nhost: localhost\r\n";
    let [silent, idle, slow_head, slow_body] = std::thread::scope(|scope| {
        let clients = [
            (open(&server, ""), ""),
            (open(&server, PROBE), ""),
            (open(&server, &format!("{post}x-slow: ")), "a"),
            (open(&server, &format!("{post}content-length: 9999\r\n\r\n")), " "),
        ];
        let deaf = open(&server, "");
        scope.spawn(|| never_read(deaf));
        let dropped = clients.map(|(stream, drip)| scope.spawn(move || last_words(stream, drip)));
        assert_eq!(server.connect(NEWEST).run("1 + 1")["output"], 2);
        dropped.map(|client| client.join().unwrap())
    });
    assert_eq!([silent, slow_head], ["", ""]);
    assert!(idle.ends_with("\r\n\r\nok\n"), "{idle}");
    assert_says(slow_body, "the body came too slowly");
}
