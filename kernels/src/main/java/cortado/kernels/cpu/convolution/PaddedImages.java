package cortado.kernels.cpu.convolution;

import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;
import java.util.function.Consumer;

/**
 * Channels-last images, as generated code sees them within a border of zeros. A piece is an image.
 */
record PaddedImages(Tensor images, int down, int across) {
  long rowStride() {
    return (images.dim(4) + 2L * across) * images.dim(1);
  }

  /** Gives the body a pointer to the corner of each image's border. */
  void eachImage(Recipe recipe, Assembler code, Consumer<Pointer> body) {
    Pointer image = code.pointer(Location.of(images), images.shape().count(1, 5));
    if (down == 0 && across == 0) {
      code.eachPiece(() -> body.accept(image));
      return;
    }
    Pointer copy =
        code.cleared(recipe.scratch((images.dim(3) + 2L * down) * rowStride(), recipe.threads()));
    VectorRow row = VectorRow.dense(images.dim(4) * images.dim(1));
    long corner = down * rowStride() + (long) across * images.dim(1);
    code.eachPiece(
        () -> {
          code.repeat(
              images.dim(3),
              Move.of(image, row.count()).and(copy, rowStride()),
              () ->
                  row.each(
                      code,
                      Move.of(image, row.lanes()).and(copy, row.lanes()),
                      v -> code.copy(copy.at(corner + row.offset(v)), image.at(row.offset(v)))));
          body.accept(copy);
        });
  }
}
