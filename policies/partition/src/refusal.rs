//! The ways in which a plan is refused. Their codes are named after CUDA's and HIP's errors.

use hwpolicy_sdk::Problem;

/// A number or a name in the request is out of range.
pub fn bad_value(message: impl Into<String>) -> Problem {
    Problem::coded("invalid-value", message)
}

/// This device cannot be divided in the way that was asked for.
pub fn wrong_type(message: impl Into<String>) -> Problem {
    Problem::coded("invalid-resource-type", message)
}

/// The groups break the device's rules, or need more than it has.
pub fn does_not_fit(message: impl Into<String>) -> Problem {
    Problem::coded("invalid-resource-configuration", message)
}

/// Adds the nearest request that would work, as command-line options.
pub fn with_nearest(mut problem: Problem, nearest: String) -> Problem {
    problem.message += &format!("; the nearest request that works is {nearest}");
    problem.with("nearest", nearest)
}
