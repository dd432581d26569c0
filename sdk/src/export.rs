//! The list of roles that a policy exports.

use crate::{Admit, Decide, Describe, Mark, Name, Plan, Policy};

/// Implemented by [`export!`](crate::export!). The harness calls roles through it, so a role that
/// is missing from the list is missing in tests too.
#[expect(missing_docs, reason = "one accessor for each role")]
pub trait Exported: Policy {
    const NAME: &'static str;
    const VERSION: &'static str;

    fn as_describe(&self) -> Option<&dyn Describe> {
        None
    }
    fn as_admit(&self) -> Option<&dyn Admit> {
        None
    }
    fn as_decide(&self) -> Option<&dyn Decide> {
        None
    }
    fn as_name(&self) -> Option<&dyn Name> {
        None
    }
    fn as_mark(&self) -> Option<&dyn Mark> {
        None
    }
    fn as_plan(&self) -> Option<&dyn Plan> {
        None
    }

    /// The name schemes and plan kinds that the policy serves.
    fn handles(&self) -> Vec<String> {
        let mut handles = Vec::new();
        if let Some(role) = self.as_name() {
            handles.extend(role.schemes());
        }
        if let Some(role) = self.as_plan() {
            handles.extend(role.kinds());
        }
        handles
    }
}

/// Makes a type the crate's policy, with the roles listed: `export!(MyPolicy: admit, name)`.
///
/// The roles are `describe`, `admit`, `decide`, `name`, `mark` and `plan`.
#[macro_export]
macro_rules! export {
    ($policy:ty: $($role:ident),+ $(,)?) => {
        impl $crate::Exported for $policy {
            const NAME: &'static str = env!("CARGO_PKG_NAME");
            const VERSION: &'static str = env!("CARGO_PKG_VERSION");
            $($crate::export!(@accessor $role);)+
        }

        // Nothing else uses the policy in a native build, which would then call it dead code.
        const _: fn(&$crate::Settings) -> Result<$policy, $crate::Problem> = <$policy as $crate::Policy>::configure;

        #[cfg(target_family = "wasm")]
        #[allow(unsafe_code, reason = "generated code")]
        const _: () = {
            type Exports = $crate::guest::Exports<$policy>;
            $crate::bindings::export_base!(Exports with_types_in $crate::bindings);
            $($crate::export!(@role $role Exports);)+
        };
    };

    // The rules below are the macro's own. `@accessor` writes the method of `Exported` for one role.
    (@accessor describe) => { $crate::export!(@accessor as_describe Describe); };
    (@accessor admit) => { $crate::export!(@accessor as_admit Admit); };
    (@accessor decide) => { $crate::export!(@accessor as_decide Decide); };
    (@accessor name) => { $crate::export!(@accessor as_name Name); };
    (@accessor mark) => { $crate::export!(@accessor as_mark Mark); };
    (@accessor plan) => { $crate::export!(@accessor as_plan Plan); };
    (@accessor $other:ident) => {
        compile_error!("the roles are describe, admit, decide, name, mark and plan");
    };
    (@accessor $method:ident $role:ident) => {
        fn $method(&self) -> Option<&dyn $crate::$role> {
            Some(self)
        }
    };

    // `@role` exports one role's WIT interface from the Wasm module.
    (@role describe $exports:ident) => { $crate::export!(@role describe export_describe $exports); };
    (@role admit $exports:ident) => { $crate::export!(@role admit export_admit $exports); };
    (@role decide $exports:ident) => { $crate::export!(@role decide export_decide $exports); };
    (@role name $exports:ident) => { $crate::export!(@role name export_name $exports); };
    (@role mark $exports:ident) => { $crate::export!(@role mark export_mark $exports); };
    (@role plan $exports:ident) => { $crate::export!(@role plan export_plan $exports); };
    (@role $module:ident $export:ident $exports:ident) => {
        $crate::bindings::$module::$export!($exports with_types_in $crate::bindings::$module);
    };
}
