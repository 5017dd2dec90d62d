package cortado.runtime.format.huggingface.blocks;

import cortado.runtime.Blob;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.ParameterOptions;
import java.util.List;

/**
 * A layer of a Hugging Face model, with one output. It is a record, whose text is its definition.
 * Tokens are packed, as [tokens, width], or else [rows, tokens, width].
 */
public interface Block extends Layer, Exportable {
  /** Computes the output from the layer's inputs, and from what {@link #declare} gave. */
  Value forward(LayerContext context, List<Value> parameters);

  /** Returns its tensors in a checkpoint, given the name of its node. */
  default List<Stored> stored(String name) {
    return List.of();
  }

  /** Returns the output's width, given that of the first input. */
  default int width(int input) {
    return input;
  }

  /** Turns the {@link #stored} tensors into the layer's blobs. */
  default List<Blob> fromStored(List<Blob> tensors) {
    return tensors;
  }

  /** Undoes {@link #fromStored}. */
  default List<Blob> toStored(List<Blob> blobs) {
    return blobs;
  }

  /** Declares a learned parameter for each of the {@link #stored} ones. */
  default List<Value> declare(LayerContext context) {
    return stored("").stream()
        .map(one -> context.parameter(one.shape(), one.initializer()))
        .toList();
  }

  @Override
  default List<ParameterOptions> parameters() {
    return stored("").stream().map(Stored::options).toList();
  }

  @Override
  default void apply(LayerContext context) {
    context.output(0, forward(context, declare(context)));
  }

  @Override
  default String type() {
    return getClass().getSimpleName();
  }

  @Override
  default String definition() {
    return toString();
  }
}
