//! JSON Schemas, generated from each format's types.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, RestrictFormats};
use serde_json::{Value as Json, json};

use super::request::Request;
use super::response::Response;
use crate::engine::config::ConfigFile;
use crate::fleet::{FleetFile, ListedTest};
use crate::machine::Machine;

/// A format for which there is a [JSON Schema](https://json-schema.org/), for editors and for
/// programs that check or generate files and requests.
///
/// A schema has the shape of a format. hwpolicy checks more, such as that a requirement is valid,
/// and it forgives letter case where a schema does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schema {
    /// A machine's facts.
    Snapshot,
    /// `hwpolicy.toml`.
    Config,
    /// A fleet's TOML file.
    Fleet,
    /// One line of a fleet's test list.
    TestList,
    /// One line of input to `hwpolicy serve`.
    Request,
    /// One line of its output. Each kind of `result` has its operation as its `title`.
    Response,
}

impl Schema {
    /// The schema, in draft 2020-12.
    pub fn generate(self) -> Json {
        let settings = SchemaSettings::draft2020_12()
            .with_transform(RecursiveTransform(bound_u32))
            .with_transform(RecursiveTransform(reword))
            .with_transform(RestrictFormats::default());
        let read = settings.clone().for_deserialize().into_generator();
        let written = settings.for_serialize().into_generator();
        let (title, mut schema) = match self {
            Self::Snapshot => ("hwpolicy snapshot", read.into_root_schema_for::<Machine>()),
            Self::Config => ("hwpolicy.toml", read.into_root_schema_for::<ConfigFile>()),
            Self::Fleet => ("hwpolicy fleet", read.into_root_schema_for::<FleetFile>()),
            Self::TestList => ("hwpolicy listed test", read.into_root_schema_for::<ListedTest>()),
            Self::Request => ("hwpolicy request", with_id(read.into_root_schema_for::<Request>())),
            Self::Response => ("hwpolicy response", written.into_root_schema_for::<Response>()),
        };
        schema.insert("title".into(), title.into());
        schema.to_value()
    }
}

/// schemars gives a `u32` the format `uint32`, which is not standard. A maximum says the same.
fn bound_u32(schema: &mut schemars::Schema) {
    if schema.get("format") == Some(&json!("uint32")) && schema.get("maximum").is_none() {
        schema.insert("maximum".into(), u32::MAX.into());
    }
}

/// Descriptions come from doc comments, which are wrapped and call `null` by its name in Rust.
fn reword(schema: &mut schemars::Schema) {
    if let Some(Json::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ").replace("`None`", "`null`");
    }
}

/// Any request may have an `id`. It is taken out before the request is read, so no type has it.
fn with_id(mut schema: schemars::Schema) -> schemars::Schema {
    if let Some(Json::Array(operations)) = schema.get_mut("oneOf") {
        for operation in operations {
            if let Some(Json::Object(fields)) = operation.get_mut("properties") {
                fields.insert("id".into(), json!({"description": "The response repeats it."}));
            }
        }
    }
    schema
}
