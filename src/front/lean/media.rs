//! Taking images and other media out of a value, so that a model gets them as such.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use imagesize::ImageType;
use serde_json::{Map, Value, json};

/// Models' APIs refuse a request with much more.
const MAX_COUNT: usize = 20;
const MAX_BYTES: usize = 8 << 20;
const MAX_SIDE_PIXELS: usize = 8000;
/// The images that models take, and so those that a `data:` URL is shown as.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// An image, a sound or a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Media {
    /// Such as `image/png`.
    pub mime_type: String,
    /// Its bytes, in Base64.
    pub data: String,
    /// Only a file that is neither an image nor a sound has one.
    pub uri: Option<String>,
}

impl Media {
    /// As a block of an MCP result's `content`.
    pub fn into_block(self) -> Value {
        let Self { mime_type, data, uri } = self;
        match uri {
            Some(uri) => {
                let resource = json!({ "uri": uri, "mimeType": mime_type, "blob": data });
                json!({ "type": "resource", "resource": resource })
            }
            None => json!({ "type": kind_of(&mime_type), "data": data, "mimeType": mime_type }),
        }
    }
}

/// The media of one reply.
#[derive(Default)]
pub(super) struct Attachments {
    pub media: Vec<Media>,
    bytes: usize,
}

impl Attachments {
    /// Leaves a note in place of each one's Base64.
    pub fn take_from(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.take_from(item)),
            Value::Object(fields) => {
                self.take_block(fields);
                fields.values_mut().for_each(|field| self.take_from(field));
            }
            Value::String(text) => {
                let url = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
                if let Some((mime_type, data)) = url.filter(|(it, _)| IMAGE_TYPES.contains(it)) {
                    *text = self.attach(mime_type, data, None);
                }
            }
            _ => {}
        }
    }

    /// Takes the data of an MCP `image` or `audio` block, or of a resource's contents.
    fn take_block(&mut self, fields: &mut Map<String, Value>) {
        let text = |key: &str| fields.get(key).and_then(Value::as_str);
        let Some(mime_type) = text("mimeType").or(text("mime_type")) else { return };
        let (kind, mime_type) = (kind_of(mime_type), mime_type.trim());
        let is_block = matches!(kind, "image" | "audio");
        let (key, note) = match (text("data"), text("blob"), text("uri")) {
            (Some(data), ..) if is_block && text("type") == Some(kind) => {
                ("data", self.attach(mime_type, data, None))
            }
            (_, Some(data), Some(uri)) => {
                ("blob", self.attach(mime_type, data, Some(uri).filter(|_| !is_block)))
            }
            _ => return,
        };
        fields[key] = note.into();
    }

    fn attach(&mut self, mime_type: &str, data: &str, uri: Option<&str>) -> String {
        let data: String = data.split_ascii_whitespace().collect();
        let bytes = data.len() + mime_type.len() + uri.map_or(0, str::len);
        let Some(content) = BASE64_STANDARD.decode(&data).ok().filter(|it| !it.is_empty()) else {
            return "(not attached: it is not Base64)".into();
        };
        let is_image = kind_of(mime_type) == "image";
        let mime_type = match if is_image { type_of_image(&content) } else { Ok(mime_type) } {
            Ok(mime_type) => mime_type,
            Err(why) => return format!("(not attached: {why})"),
        };
        if bytes > MAX_BYTES {
            return "(not attached: its Base64 is over 8 MiB)".into();
        }
        if self.media.len() == MAX_COUNT || self.bytes + bytes > MAX_BYTES {
            return "(not attached: no room; give get_run its path)".into();
        }
        self.bytes += bytes;
        self.media.push(Media { mime_type: mime_type.into(), data, uri: uri.map(String::from) });
        format!("(attachment {})", self.media.len())
    }
}

/// Goes by the image's header. A model's API refuses a whole conversation that holds an image which
/// it cannot read, or which is not of the type that it claims.
fn type_of_image(content: &[u8]) -> Result<&'static str, &'static str> {
    let (mime_type, size) = match (imagesize::image_type(content), imagesize::blob_size(content)) {
        (Ok(ImageType::Png), Ok(size)) => ("image/png", size),
        (Ok(ImageType::Jpeg), Ok(size)) => ("image/jpeg", size),
        (Ok(ImageType::Gif), Ok(size)) => ("image/gif", size),
        (Ok(ImageType::Webp), Ok(size)) => ("image/webp", size),
        _ => return Err("it is not a PNG, JPEG, GIF or WebP image"),
    };
    if size.width.max(size.height) > MAX_SIDE_PIXELS {
        return Err("a side of it is over 8000 pixels");
    }
    Ok(mime_type)
}

fn kind_of(mime_type: &str) -> &str {
    mime_type.split_once('/').map_or("", |(kind, _)| kind)
}
