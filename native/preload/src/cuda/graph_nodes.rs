//! A graph's node may name its context, and runs on all SMs if that is the primary one, whichever context is
//! current.

use std::ffi::{c_int, c_uint};

use super::api::CUDA;
use super::contexts::confined;
use crate::interpose::hooks;
use crate::pointer::Pointer;
use crate::{Handle, Outcome};

/// `CUDA_KERNEL_NODE_PARAMS_v2`, in words. The context is the last.
type KernelNode = [Handle; 9];
/// `CUgraphNodeParams`, in words: the kind, and from the third word on that kind's parameters.
type AnyNode = [Handle; 32];

fn with_kernel(node: Pointer<KernelNode>, call: impl FnOnce(Pointer<KernelNode>) -> Outcome) -> Outcome {
    let mut copy = node.get()?;
    let [.., kernel, context] = &mut copy;
    // Beside a function, the driver ignores the context, which may then hold anything.
    if *kernel != 0 && node.get()?[0] == 0 {
        *context = confined(*context)?;
    }
    call(Pointer::to(&mut copy))
}

/// The driver also writes to these parameters, so they are changed in place.
fn with_any(node: Pointer<AnyNode>, call: impl FnOnce() -> Outcome) -> Outcome {
    let words = node.get()?;
    let at = 2 + match words[0] as c_int {
        0 if words[2] == 0 => 8, // a kernel, with no function
        1 => 1,                  // a copy
        2 => 5,                  // a memset
        13 => 3,                 // a condition
        _ => return call(),
    };
    let put = |context| {
        node.update(|words| std::array::from_fn(|word| if word == at { context } else { words[word] }))
    };
    put(confined(words[at])?)?;
    let result = call();
    put(words[at]).and(result)
}

hooks! { CUDA;
    fn cuGraphAddKernelNode_v2(
        out: Handle,
        graph: Handle,
        after: Handle,
        count: usize,
        node: Pointer<KernelNode>,
    ) {
        with_kernel(node, |node| {
            real::cuGraphAddKernelNode_v2(out, graph, after, count, node)
        })
    }

    fn cuGraphKernelNodeSetParams_v2(handle: Handle, node: Pointer<KernelNode>) {
        with_kernel(node, |node| real::cuGraphKernelNodeSetParams_v2(handle, node))
    }

    fn cuGraphExecKernelNodeSetParams_v2(executable: Handle, handle: Handle, node: Pointer<KernelNode>) {
        with_kernel(node, |node| {
            real::cuGraphExecKernelNodeSetParams_v2(executable, handle, node)
        })
    }

    fn cuGraphAddNode(out: Handle, graph: Handle, after: Handle, count: usize, node: Pointer<AnyNode>) {
        with_any(node, || real::cuGraphAddNode(out, graph, after, count, node))
    }

    fn cuGraphAddNode_v2(
        out: Handle,
        graph: Handle,
        after: Handle,
        edges: Handle,
        count: usize,
        node: Pointer<AnyNode>,
    ) {
        with_any(node, || {
            real::cuGraphAddNode_v2(out, graph, after, edges, count, node)
        })
    }

    fn cuGraphAddNode_v3(
        out: Handle,
        graph: Handle,
        after: Handle,
        edges: Handle,
        count: usize,
        node: Pointer<AnyNode>,
    ) {
        with_any(node, || {
            real::cuGraphAddNode_v3(out, graph, after, edges, count, node)
        })
    }

    fn cuGraphNodeSetParams_v2(handle: Handle, node: Pointer<AnyNode>) {
        with_any(node, || real::cuGraphNodeSetParams_v2(handle, node))
    }

    fn cuGraphNodeSetParams(handle: Handle, node: Pointer<AnyNode>) {
        with_any(node, || real::cuGraphNodeSetParams(handle, node))
    }

    fn cuGraphExecNodeSetParams(executable: Handle, handle: Handle, node: Pointer<AnyNode>) {
        with_any(node, || real::cuGraphExecNodeSetParams(executable, handle, node))
    }

    fn cuGraphAddMemsetNode(
        out: Handle,
        graph: Handle,
        after: Handle,
        count: usize,
        node: Handle,
        context: Handle,
    ) {
        real::cuGraphAddMemsetNode(out, graph, after, count, node, confined(context)?)
    }

    fn cuGraphAddMemcpyNode(
        out: Handle,
        graph: Handle,
        after: Handle,
        count: usize,
        node: Handle,
        context: Handle,
    ) {
        real::cuGraphAddMemcpyNode(out, graph, after, count, node, confined(context)?)
    }

    fn cuGraphExecMemsetNodeSetParams(executable: Handle, handle: Handle, node: Handle, context: Handle) {
        real::cuGraphExecMemsetNodeSetParams(executable, handle, node, confined(context)?)
    }

    fn cuGraphExecMemcpyNodeSetParams(executable: Handle, handle: Handle, node: Handle, context: Handle) {
        real::cuGraphExecMemcpyNodeSetParams(executable, handle, node, confined(context)?)
    }

    fn cuGraphConditionalHandleCreate(
        out: Handle,
        graph: Handle,
        context: Handle,
        value: c_uint,
        flags: c_uint,
    ) {
        real::cuGraphConditionalHandleCreate(out, graph, confined(context)?, value, flags)
    }
}
