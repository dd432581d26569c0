//! Declares and calls the functions of a vendor's library.

use super::error::{CallError, ProbeError};
use crate::machine::MAX_DEVICES;

/// Declares a struct that wraps a [`Library`](super::library::Library), with a method for each C
/// function. Every such function returns 0 or an error code, which `meaning` puts into words.
///
/// ```text
/// vendor_api! {
///     struct Nvml, codes explained by meaning;
///     // nvmlReturn_t nvmlDeviceGetNumGpuCores(nvmlDevice_t gpu, unsigned int *cores);
///     fn cores = nvmlDeviceGetNumGpuCores(gpu: Handle) -> (cores: u32);
/// }
/// ```
///
/// This gives `fn cores(&self, gpu: Handle) -> Result<u32, CallError>`. What stands after the arrow
/// are the C function's last arguments: pointers to the values that it fills in. Write any other
/// pointer as a reference.
///
/// The compiler cannot check a declaration, so it must match the vendor's header. Each struct in one
/// must be `#[repr(C)]`, and must be valid whatever bytes it holds.
macro_rules! vendor_api {
    (
        struct $api:ident, codes explained by $meaning:ident;
        $(
            fn $method:ident = $symbol:ident($($argument:ident: $argument_type:ty),*)
                $(-> ($($output:ident: $output_type:ty),+))?;
        )+
    ) => {
        pub struct $api(pub $crate::platform::probe::library::Library);

        #[expect(unsafe_code, reason = "calls into a driver")]
        #[allow(unused_parens, reason = "one output is not a tuple, whereas none or two are")]
        impl $api {$(
            pub fn $method(
                &self,
                $($argument: $argument_type),*
            ) -> Result<($($($output_type),+)?), $crate::platform::probe::error::CallError> {
                use $crate::platform::probe::error::CallError;
                type Function = unsafe extern "C" fn(
                    $($argument_type,)*
                    $($(&mut $crate::platform::probe::ffi::Padded<$output_type>,)+)?
                ) -> i32;

                let name = stringify!($symbol);
                // SAFETY: the declaration matches the vendor's header, as this macro demands.
                let Some(function) = (unsafe { self.0.function::<Function>(name) }) else {
                    return Err(CallError::NoSuchFunction { function: name });
                };
                $($(let mut $output = Default::default();)+)?
                // SAFETY: references are valid for the call, and handles came from this library.
                let code = unsafe { function($($argument,)* $($(&mut $output,)+)?) };
                if code != 0 {
                    return Err(CallError::Failed { function: name, code, meaning: $meaning(code) });
                }
                Ok(($($($output.value),+)?))
            }
        )+}
    };
}
pub(crate) use vendor_api;

/// More than any vendor's struct or text needs.
const SPARE_BYTES: usize = 2048;

/// A value for a library to fill in, with room after it. So a library whose struct has grown, or is
/// longer than we know, overwrites nothing of ours. It is aligned for 64-bit fields, in case the
/// longer struct has one.
#[repr(C, align(8))]
pub struct Padded<T> {
    pub value: T,
    _spare: [u8; SPARE_BYTES],
}

impl<T: Default> Default for Padded<T> {
    fn default() -> Self {
        Self { value: T::default(), _spare: [0; SPARE_BYTES] }
    }
}

/// An opaque pointer that a library gave out.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Handle(usize);

/// A C `char[LENGTH]`. It need not end with a zero byte, nor be UTF-8.
#[repr(transparent)]
pub struct Chars<const LENGTH: usize>([u8; LENGTH]);

impl<const LENGTH: usize> Default for Chars<LENGTH> {
    fn default() -> Self {
        Self([0; LENGTH])
    }
}

impl<const LENGTH: usize> Chars<LENGTH> {
    /// The text before the first zero byte, trimmed. `None` if it is empty.
    pub fn text(&self) -> Option<String> {
        let bytes = self.0.split(|&byte| byte == 0).next()?;
        let text = String::from_utf8_lossy(bytes).trim().to_owned();
        if text.is_empty() { None } else { Some(text) }
    }
}

/// The buffer of a function that gives a text of at most `LENGTH` bytes.
pub type TextBuffer<const LENGTH: usize> = Padded<Chars<LENGTH>>;

/// Calls a function that takes a buffer and the buffer's length, and gives the text that it wrote.
pub fn read_text<const LENGTH: usize>(
    call: impl FnOnce(&mut TextBuffer<LENGTH>, u32) -> Result<(), CallError>,
) -> Result<Option<String>, CallError> {
    let mut buffer = TextBuffer::default();
    call(&mut buffer, LENGTH as u32)?;
    Ok(buffer.value.text())
}

/// Refuses a count of devices that no machine has.
pub fn plausible_count(count: impl Into<i64>) -> Result<u32, ProbeError> {
    let count = count.into();
    match u32::try_from(count) {
        Ok(count) if count as usize <= MAX_DEVICES => Ok(count),
        _ => Err(ProbeError::ImplausibleCount { count }),
    }
}

/// The result of a call or, if the library is too old to have that function, of the `older` one.
pub fn or_older<T>(
    result: Result<T, CallError>,
    older: impl FnOnce() -> Result<T, CallError>,
) -> Result<T, CallError> {
    match result {
        Err(CallError::NoSuchFunction { .. }) => older(),
        other => other,
    }
}
