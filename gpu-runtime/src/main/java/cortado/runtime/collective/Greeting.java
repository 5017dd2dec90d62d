package cortado.runtime.collective;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.IOException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Lets nothing through until a connection's first frame is accepted, which has to be soon. */
final class Greeting extends SimpleChannelInboundHandler<ByteBuf> {
  private static final int SECONDS = 30;

  private final Predicate<byte[]> accepts;
  private @Nullable Future<?> timer;
  private boolean refused;

  Greeting(Predicate<byte[]> accepts) {
    this.accepts = accepts;
  }

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    timer =
        context
            .executor()
            .schedule(
                () -> refuse(context, "no greeting came in " + SECONDS + " seconds"),
                SECONDS,
                TimeUnit.SECONDS);
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, ByteBuf frame) {
    if (!refused && accepts.test(ByteBufUtil.getBytes(frame))) {
      context.pipeline().remove(this);
    } else {
      refuse(context, "the other end does not know the secret");
    }
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext context) {
    if (timer != null) {
      timer.cancel(false);
    }
  }

  private void refuse(ChannelHandlerContext context, String reason) {
    refused = true;
    context.fireExceptionCaught(new IOException(reason));
  }
}
