//! The `main.rs` of a component that tests/it/components/rust.rs builds. It pays each amount in a file.

use std::collections::HashSet;
use std::io::{ErrorKind, Write};
use std::net::{TcpListener, ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant, SystemTime};

use strategy_sdk::{Result, Value, call, cancel, json, start, wait};

#[strategy_sdk::main]
fn main(input: Value) -> Result<Value> {
    if input["sockets"] == true {
        let denied = |error: std::io::Error| error.kind() == ErrorKind::PermissionDenied;
        return Ok(json!([
            TcpListener::bind("127.0.0.1:0").is_err_and(denied),
            UdpSocket::bind("127.0.0.1:0").is_err_and(denied),
            "localhost:1".to_socket_addrs().is_err(),
        ]));
    }
    let (began, price) = (Instant::now(), start("shop.price", ())?);
    let mut total: u64 = wait().expect("a call is out").1?;
    cancel(price);
    let mut paid = std::fs::File::options().append(true).open("/out/paid")?;
    for amount in std::fs::read_to_string("/in/amounts")?.lines() {
        total += call::<u64>("shop.pay", amount.parse::<u64>()?)?;
        paid.write_all(format!("paid {amount}\n").as_bytes())?;
    }
    std::thread::sleep(Duration::from_millis(2));
    assert!(began.elapsed() >= Duration::from_millis(2));
    // A set's order comes from the seed.
    println!("{:?} {:?}", SystemTime::now(), (0..20).collect::<HashSet<_>>());
    eprintln!("done");
    let args: Vec<_> = std::env::args().collect();
    Ok(json!({ "total": total, "clerk": std::env::var("CLERK").ok(), "args": args }))
}
