//! Generated from the WIT. Each role has a world of its own, so that a policy can export any subset.

#![allow(
    missing_docs,
    unsafe_code,
    clippy::too_many_arguments,
    clippy::unwrap_used,
    reason = "generated code"
)]

wit_bindgen::generate!({
    world: "base",
    pub_export_macro: true,
    export_macro_name: "export_base",
    generate_unused_types: true,
    additional_derives: [PartialEq],
});

macro_rules! role {
    ($module:ident, $world:literal, $export:literal) => {
        pub mod $module {
            wit_bindgen::generate!({
                world: $world,
                pub_export_macro: true,
                export_macro_name: $export,
                additional_derives: [PartialEq],
                with: { "hwpolicy:policy/types@1.0.0": crate::bindings::hwpolicy::policy::types },
            });
        }
    };
}

role!(describe, "describe-role", "export_describe");
role!(admit, "admit-role", "export_admit");
role!(decide, "decide-role", "export_decide");
role!(name, "name-role", "export_name");
role!(mark, "mark-role", "export_mark");
role!(plan, "plan-role", "export_plan");
