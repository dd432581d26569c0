//! Finds and calls vendor libraries.

#![expect(unsafe_code, reason = "this module is the one that calls into drivers")]

use std::cell::OnceCell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use crate::machine::MAX_DEVICES;

/// Tells whether a library exists without loading it, since loading runs its code.
pub struct Installed {
    cache: OnceCell<String>,
}

impl Installed {
    pub fn new() -> Self {
        Self { cache: OnceCell::new() }
    }

    pub fn has_any(&self, libraries: &[&str]) -> bool {
        libraries.iter().any(|library| self.has(library))
    }

    /// Looks where the loader does.
    fn has(&self, library: &str) -> bool {
        if library.starts_with('/') {
            return Path::new(library).exists();
        }
        let listed = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        let defaults = [&multiarch, "/usr/lib64", "/usr/lib", "/lib64", "/lib"].map(PathBuf::from);
        let mut folders =
            std::env::split_paths(&listed).filter(|_| !listed.is_empty()).chain(defaults);
        let read = || {
            String::from_utf8_lossy(&std::fs::read("/etc/ld.so.cache").unwrap_or_default())
                .into_owned()
        };
        folders.any(|folder| folder.join(library).exists())
            || self.cache.get_or_init(read).contains(&format!("/{library}\0"))
    }
}

/// Never unloaded: drivers leave threads and exit handlers behind.
pub struct Library(ManuallyDrop<libloading::Library>);

impl Library {
    /// Loads the first of these that exists. `None` if none does.
    pub fn open(libraries: &[&str]) -> Result<Option<Self>, String> {
        let installed = Installed::new();
        for library in libraries.iter().filter(|library| installed.has(library)) {
            // SAFETY: the names are the vendors' own, and a GPU process would run the same initialisers.
            match unsafe { libloading::Library::new(*library) } {
                Ok(loaded) => return Ok(Some(Self(ManuallyDrop::new(loaded)))),
                Err(error) => {
                    let cause = std::error::Error::source(&error)
                        .map_or_else(|| error.to_string(), ToString::to_string);
                    // The loader's cache can name a file that is gone.
                    if !cause.starts_with(&format!(
                        "{library}: cannot open shared object file: No such file"
                    )) {
                        return Err(format!("{library} could not be loaded: {cause}"));
                    }
                }
            }
        }
        Ok(None)
    }

    /// # Safety
    /// `F` must be the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        unsafe { self.0.get::<F>(name) }.ok().map(|symbol| *symbol)
    }
}

/// A call that did not succeed.
#[derive(Clone, Copy, Debug)]
pub struct CallError {
    pub function: &'static str,
    /// `None` if the library lacks the function.
    pub code: Option<i32>,
    pub meanings: &'static [(i32, &'static str)],
}

impl CallError {
    pub fn is(&self, codes: &[i32]) -> bool {
        self.code.is_some_and(|code| codes.contains(&code))
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(code) = self.code else {
            return write!(out, "the library has no {}", self.function);
        };
        let number = if code > 0xffff { format!("{code:#x}") } else { code.to_string() };
        match self.meanings.iter().find(|(own, _)| *own == code) {
            Some((_, meaning)) => write!(out, "{meaning} ({} gave {number})", self.function),
            None => write!(out, "{} gave error {number}", self.function),
        }
    }
}

impl From<CallError> for String {
    fn from(error: CallError) -> Self {
        error.to_string()
    }
}

/// Declares a vendor's functions, each of which returns 0 or an error code, as methods.
///
/// Each signature must match the vendor's header. Pointers are written as references, and whatever
/// a function fills in must fit in the [`Buffer`] or slice that its callers pass.
macro_rules! vendor_api {
    ($api:ident, $meanings:expr; $($method:ident = $symbol:ident($($argument:ident: $type:ty),*);)+) => {
        pub struct $api(pub $crate::platform::probe::library::Library);

        #[expect(unsafe_code, reason = "calls into a driver")]
        impl $api {$(
            pub fn $method(&self, $($argument: $type),*) -> Result<(), $crate::platform::probe::library::CallError> {
                // SAFETY: the macro's contract is that this is the function's type.
                let function = unsafe { self.0.function::<unsafe extern "C" fn($($type),*) -> i32>(stringify!($symbol)) };
                // SAFETY: references are valid for the call, and handles came from this library.
                match function.map(|function| unsafe { function($($argument),*) }) {
                    Some(0) => Ok(()),
                    code => Err($crate::platform::probe::library::CallError { function: stringify!($symbol), code, meanings: $meanings }),
                }
            }
        )+}
    };
}
pub(crate) use vendor_api;

/// An opaque pointer that a library gave out.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Handle(usize);

/// Zeroed room for a struct or a text, larger than any that a vendor has, in case one has grown.
#[derive(Clone)]
#[repr(C, align(8))]
pub struct Buffer([u8; 2048]);

impl Default for Buffer {
    fn default() -> Self {
        Self([0; 2048])
    }
}

impl Buffer {
    pub fn bytes(&self, offset: usize, length: usize) -> &[u8] {
        self.0.get(offset..offset + length).unwrap_or_default()
    }

    pub fn u32(&self, offset: usize) -> u32 {
        self.bytes(offset, 4).try_into().map_or(0, u32::from_ne_bytes)
    }

    pub fn with_u32(mut self, offset: usize, value: u32) -> Self {
        self.0
            .iter_mut()
            .skip(offset)
            .zip(value.to_ne_bytes())
            .for_each(|(slot, byte)| *slot = byte);
        self
    }

    pub fn u64(&self, offset: usize) -> u64 {
        self.bytes(offset, 8).try_into().map_or(0, u64::from_ne_bytes)
    }

    /// A `char[length]` that need not be terminated, nor UTF-8. `None` if it is empty.
    pub fn text(&self, offset: usize, length: usize) -> Option<String> {
        let bytes = self.bytes(offset, length).split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(bytes).trim().to_owned()).filter(|text| !text.is_empty())
    }
}

/// Calls a function that fills in one value.
pub fn output<T: Default>(
    call: impl FnOnce(&mut T) -> Result<(), CallError>,
) -> Result<T, CallError> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

/// Calls a function that fills in a text of at most `length` bytes.
pub fn text(
    length: u32,
    call: impl FnOnce(&mut Buffer, u32) -> Result<(), CallError>,
) -> Result<Option<String>, CallError> {
    output(|buffer| call(buffer, length)).map(|buffer| buffer.text(0, length as usize))
}

/// Refuses a count that no machine has.
pub fn plausible(count: impl Into<i64>) -> Result<u32, String> {
    let count = count.into();
    let fits = u32::try_from(count).ok().filter(|&count| count as usize <= MAX_DEVICES);
    fits.ok_or_else(|| format!("the library reports {count} devices, which cannot be true"))
}

/// A fact that a device may simply not have. Any other error means that the device is broken.
pub fn optional<T>(result: Result<T, CallError>, harmless: &[i32]) -> Result<Option<T>, CallError> {
    match result {
        Err(error) if error.code.is_none() || error.is(harmless) => Ok(None),
        other => other.map(Some),
    }
}
