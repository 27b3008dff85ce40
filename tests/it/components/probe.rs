//! tests/guests/wasi_probe, and random file calls for it to make.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use strategy_runtime::Strategy;

use crate::hardening::cases::Dice;
use crate::support::guests;

pub static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    guests::build_component(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/guests/wasi_probe"))
        .join("wasi-probe.wasm")
});

pub static PROBE: LazyLock<Strategy> = LazyLock::new(|| Strategy::from_file(&*PATH).unwrap());

/// `D` is a slot that is mostly a grant's, `F` any slot, `P` a path, and `L` whether to follow a link.
const CALLS: [&str; 34] = [
    "open D L P HOW ACCESS",
    "open D L P HOW ACCESS",
    "open D 1 P 0 1",
    "open D 1 P 0 3",
    "open D 1 P 1 3",
    "open D 1 P 1 3",
    "close 0",
    "type F",
    "flags F",
    "advise F",
    "sync F",
    "resize F N",
    "touch F N",
    "touch-at D L P N",
    "stat F",
    "stat-at D L P",
    "same F F",
    "hash D F L P",
    "read F N N",
    "write F text N",
    "stream-read F N",
    "stream-write F more N",
    "append F end",
    "splice F F",
    "outlive D P",
    "list D",
    "list F",
    "mkdir D P",
    "rmdir D P",
    "unlink D P",
    "readlink D P",
    "symlink D TARGET P",
    "rename D P D P",
    "link D L P D P",
];

pub fn calls(dice: &mut Dice<'_>, count: usize, paths: &[&str]) -> Vec<String> {
    let call = |_| {
        let words = dice.pick(&CALLS).split(' ').map(|word| match word {
            "D" if !dice.one_in(5) => "0".into(),
            "D" | "F" => dice.up_to(5).to_string(),
            "P" => dice.pick(paths).into(),
            "TARGET" => dice.pick(paths).rsplit("../").next().unwrap().into(),
            "L" => dice.up_to(1).to_string(),
            "N" => dice.up_to(12).to_string(),
            "HOW" => dice.up_to(15).to_string(),
            "ACCESS" => dice.pick(&[0, 1, 2, 3, 3, 5]).to_string(),
            literal => literal.to_owned(),
        });
        words.collect::<Vec<_>>().join(" ")
    };
    (0..count).map(call).collect()
}
