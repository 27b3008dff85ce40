//! Digests, Base64, hex and Unicode normalisation. Text counts as its UTF-8 bytes.

use base64::Engine as _;
use base64::engine::general_purpose::{
    STANDARD, STANDARD_PAD_INDIFFERENT, URL_SAFE_NO_PAD, URL_SAFE_PAD_INDIFFERENT,
};
use hmac::{Hmac, KeyInit, Mac};
use rhai::{Blob, Dynamic, Engine};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use crate::diagnostic::{Diagnostic, Fallible, excerpt, type_of};

pub fn register(engine: &mut Engine) {
    let mut add = |name: &'static str, encode: fn(&[u8]) -> String| {
        engine.register_fn(name, move |data: Dynamic| bytes(name, data).map(|data| encode(&data)));
    };
    add("sha256", |data| hex::encode(Sha256::digest(data)));
    add("to_base64", |data| STANDARD.encode(data));
    add("to_base64_url", |data| URL_SAFE_NO_PAD.encode(data));
    engine
        .register_fn("hmac_sha256", hmac_sha256)
        .register_fn("from_base64", from_base64)
        .register_fn("from_base64_blob", from_base64_blob)
        .register_fn("from_hex", from_hex)
        .register_fn("normalize", normalize)
        .register_fn("normalize", |text: &str| normalize(text, "NFC"));
}

fn bytes(function: &str, data: Dynamic) -> Fallible<Blob> {
    if let Ok(text) = data.as_immutable_string_ref() {
        return Ok(text.as_bytes().to_vec());
    }
    data.try_cast_result().map_err(|other| {
        Diagnostic::new(format!("`{function}` needs a string or a blob, not {}", type_of(&other)))
            .help("make text of it with `to_json` or `to_string`")
            .into()
    })
}

fn hmac_sha256(key: Dynamic, message: Dynamic) -> Fallible<String> {
    let key = bytes("hmac_sha256", key)?;
    let mut mac = Hmac::<Sha256>::new_from_slice(&key).expect("a key may have any length");
    mac.update(&bytes("hmac_sha256", message)?);
    Ok(hex::encode(mac.finalize().into_bytes()))
}

fn from_base64(text: &str) -> Fallible<String> {
    String::from_utf8(from_base64_blob(text)?).map_err(|_| {
        Diagnostic::new(format!("the Base64 {} does not hold UTF-8 text", excerpt(text)))
            .help("`from_base64_blob` gives its bytes")
            .into()
    })
}

fn from_base64_blob(text: &str) -> Fallible<Blob> {
    // Mail and many APIs break it into lines.
    let digits: String = text.split_ascii_whitespace().collect();
    let is_for_urls = digits.contains(['-', '_']);
    let alphabet = if is_for_urls { URL_SAFE_PAD_INDIFFERENT } else { STANDARD_PAD_INDIFFERENT };
    alphabet.decode(digits).map_err(|error| {
        Diagnostic::new(format!("{} is not Base64: {error}", excerpt(text))).into()
    })
}

fn from_hex(text: &str) -> Fallible<Blob> {
    hex::decode(text.trim())
        .map_err(|error| Diagnostic::new(format!("{} is not hex: {error}", excerpt(text))).into())
}

fn normalize(text: &str, form: &str) -> Fallible<String> {
    match form {
        "NFC" => Ok(text.nfc().collect()),
        "NFD" => Ok(text.nfd().collect()),
        "NFKC" => Ok(text.nfkc().collect()),
        "NFKD" => Ok(text.nfkd().collect()),
        _ => Err(Diagnostic::new(format!("{} is not a normal form", excerpt(form)))
            .help("write \"NFC\", \"NFD\", \"NFKC\" or \"NFKD\"")
            .into()),
    }
}
