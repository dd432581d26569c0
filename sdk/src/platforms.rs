// The one list of platforms. The host includes this file too, so that it and the policies agree.

/// Calls the macro `$with` on every platform, in the order in which they are probed.
///
/// A line gives the variant of the host's `Platform`, and the platform's word in requirements and
/// snapshots. That word is also the name of its folder in `host/src/platform/`.
macro_rules! for_all_platforms {
    ($with:ident) => {
        $with! {
            Cuda = cuda, "NVIDIA.";
            Rocm = rocm, "AMD.";
            Xpu = xpu, "Intel.";
            Npu = npu, "Huawei Ascend.";
            Musa = musa, "Moore Threads.";
            Tpu = tpu, "Google's TPUs.";
            Hpu = hpu, "Intel Gaudi.";
            Mps = mps, "Apple.";
        }
    };
}

pub(crate) use for_all_platforms;
