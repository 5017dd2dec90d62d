/**
 * From a graph to a list of operations. A {@link cortado.runtime.plan.Blueprint} checks a net
 * without a device. The planner writes its layers onto a tape for given input shapes, and {@link
 * cortado.runtime.plan.PlanCompiler} optimises the result for a backend.
 */
package cortado.runtime.plan;
