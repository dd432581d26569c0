//! Stubs for WASI, which most languages' runtimes import whether or not a program uses it.
//!
//! They give no files, network, environment or real clock. The time is always zero, and so are
//! random bytes, so that an answer still depends on nothing but the question. What a guest prints
//! becomes lines of its log.
//!
//! The stubs are made from the types that a plugin imports, so they fit every version of WASI 0.2.

use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, Linker, Resource, ResourceType, Type, Val};
use wasmtime::{Result, StoreContextMut, bail, ensure};

use super::imports::Host;

pub const NAMESPACE: &str = "wasi:";

/// What a call costs of a guest's allowance of fetches, besides one for each item of a list.
const CALL_COST: usize = 32;
/// The most bytes that one call writes, or gets as random ones.
const MAX_BYTES: u64 = 4096;

/// Every stream, timer and other resource. It holds nothing.
struct Handle;

type Store<'a> = StoreContextMut<'a, Host>;

/// Defines each WASI interface that the component imports.
pub fn add_stubs(linker: &mut Linker<Host>, component: &Component) -> Result<()> {
    let engine = component.engine();
    for (interface, import) in component.component_type().imports(engine) {
        let ComponentItem::ComponentInstance(instance) = import.ty else { continue };
        if !interface.starts_with(NAMESPACE) {
            continue;
        }
        let mut stubs = linker.instance(interface)?;
        for (name, export) in instance.exports(engine) {
            match export.ty {
                ComponentItem::Resource(_) => {
                    stubs.resource(name, ResourceType::host::<Handle>(), |_, _| Ok(()))?;
                }
                ComponentItem::ComponentFunc(_) => {
                    let stub = Stub { interface: interface.into(), function: name.into() };
                    stubs.func_new(name, move |store, signature, arguments, results| {
                        stub.call(store, &signature, arguments, results)
                    })?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}

struct Stub {
    interface: String,
    function: String,
}

impl Stub {
    fn call(
        &self,
        mut store: Store<'_>,
        signature: &ComponentFunc,
        arguments: &[Val],
        results: &mut [Val],
    ) -> Result<()> {
        store.data_mut().pay(CALL_COST)?;
        for argument in arguments {
            release(&mut store, argument)?;
        }
        if self.function.starts_with("exit") {
            bail!("it called `exit`");
        }
        for (result, kind) in results.iter_mut().zip(signature.results()) {
            *result = self.answer(&mut store, arguments, &kind)?;
        }
        Ok(())
    }

    fn answer(&self, store: &mut Store<'_>, arguments: &[Val], kind: &Type) -> Result<Val> {
        let method = self.function.rsplit('.').next().unwrap_or_default();
        let is_output = self.function.starts_with("[method]output-stream.");
        let success = |value: Option<Val>| Val::Result(Ok(value.map(Box::new)));
        match (method, arguments) {
            ("check-write", _) if is_output => Ok(success(Some(Val::U64(MAX_BYTES)))),
            ("flush" | "blocking-flush", _) if is_output => Ok(success(None)),
            ("write" | "blocking-write-and-flush", [_, Val::List(bytes)]) if is_output => {
                for byte in bytes {
                    if let Val::U8(byte) = byte {
                        store.data_mut().print(*byte)?;
                    }
                }
                Ok(success(None))
            }
            ("get-random-bytes" | "get-insecure-random-bytes", &[Val::U64(count)]) => {
                ensure!(count <= MAX_BYTES, "it asked for more than {MAX_BYTES} random bytes");
                store.data_mut().pay(count as usize)?;
                Ok(Val::List(vec![Val::U8(0); count as usize]))
            }
            // Whatever a guest waits for is ready at once.
            ("ready", _) => Ok(Val::Bool(true)),
            ("poll", [Val::List(awaited)]) => {
                Ok(Val::List((0..).map(Val::U32).take(awaited.len()).collect()))
            }
            _ => self.nothing(store, kind),
        }
    }

    /// The value of a type that says that there is nothing: empty, zero, or an error.
    fn nothing(&self, store: &mut Store<'_>, kind: &Type) -> Result<Val> {
        store.data_mut().pay(1)?;
        Ok(match kind {
            Type::U32 => Val::U32(0),
            Type::U64 => Val::U64(0),
            Type::List(_) => Val::List(Vec::new()),
            Type::Option(_) => Val::Option(None),
            Type::Own(_) => {
                Val::Resource(Resource::<Handle>::new_own(0).try_into_resource_any(store)?)
            }
            Type::Record(record) => {
                let mut fields = Vec::new();
                for field in record.fields() {
                    fields.push((field.name.into(), self.nothing(store, &field.ty)?));
                }
                Val::Record(fields)
            }
            Type::Tuple(tuple) => {
                let items = tuple.types().map(|item| self.nothing(store, &item));
                Val::Tuple(items.collect::<Result<_>>()?)
            }
            Type::Result(result) => match result.err() {
                Some(Type::Enum(codes)) if codes.names().any(|code| code == "access-denied") => {
                    error(Val::Enum("access-denied".into()))
                }
                Some(Type::Variant(codes)) if codes.cases().any(|code| code.name == "closed") => {
                    error(Val::Variant("closed".into(), None))
                }
                _ => return Err(self.refusal()),
            },
            _ => return Err(self.refusal()),
        })
    }

    fn refusal(&self) -> wasmtime::Error {
        let Self { interface, function } = self;
        wasmtime::format_err!(
            "it called `{function:.100}` of {interface:.100}, and a policy has no files or network"
        )
    }
}

fn error(code: Val) -> Val {
    Val::Result(Err(Some(Box::new(code))))
}

/// Gives back the handles in an argument, as wasmtime demands, and pays for its lists.
fn release(store: &mut Store<'_>, argument: &Val) -> Result<()> {
    match argument {
        Val::Resource(handle) => handle.resource_drop(store),
        Val::String(text) => store.data_mut().pay(text.len() / 16),
        Val::List(items) | Val::Tuple(items) => {
            store.data_mut().pay(items.len())?;
            items.iter().try_for_each(|item| release(store, item))
        }
        Val::Record(fields) => {
            store.data_mut().pay(fields.len())?;
            fields.iter().try_for_each(|(_, field)| release(store, field))
        }
        Val::Option(Some(inner))
        | Val::Variant(_, Some(inner))
        | Val::Result(Ok(Some(inner)) | Err(Some(inner))) => release(store, inner),
        _ => Ok(()),
    }
}
