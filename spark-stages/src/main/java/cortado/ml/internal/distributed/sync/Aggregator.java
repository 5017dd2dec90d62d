package cortado.ml.internal.distributed.sync;

import static cortado.runtime.collective.WireFormat.FLOAT32;
import static java.util.Objects.requireNonNull;

import cortado.ml.internal.checkpoint.Times;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.Journal;
import cortado.ml.internal.distributed.journal.Schedule;
import cortado.runtime.collective.Collective;
import cortado.runtime.collective.Link;
import cortado.runtime.collective.WireFormat;
import cortado.runtime.layout.GradientLayout;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.SparseRows;
import cortado.runtime.plan.Blueprint;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The driver's side of a sync stage. It adds the workers' reports in worker order, so that the sums
 * are reproducible, sends each total back, and keeps the snapshots. Unless the workers are peers,
 * it does the same for their gradients, holding one bucket at a time, or the rows that one step has
 * looked up.
 */
final class Aggregator {
  private final List<Link<Message>> links;
  private final Link<Message> first;
  private final Journal journal;
  private final Assignment assignment;
  private final Schedule schedule;
  private final List<GradientLayout.Bucket> buckets;
  private final List<Parameter> tables;
  private final WireFormat format;
  private final boolean peers;
  private final float[] report;
  private final float[] nextReport;
  private final float[] bucket;
  private final float[] nextBucket;

  Aggregator(List<Link<Message>> links, Assignment assignment, Journal journal, boolean peers) {
    this.links = links;
    this.peers = peers;
    this.journal = journal;
    this.assignment = assignment;
    first = links.get(0);
    schedule = assignment.schedule();
    Blueprint blueprint = assignment.task().blueprint();
    buckets = blueprint.gradient().buckets();
    tables = blueprint.gradient().tables();
    format = assignment.config().gradientFormat();
    report = new float[blueprint.report().size() + Uplink.REPORT_EXTRAS];
    nextReport = new float[report.length];
    bucket = new float[buckets.stream().mapToInt(b -> b.to() - b.from()).max().orElse(0)];
    nextBucket = new float[bucket.length];
  }

  /** Serves the workers from the journal's latest snapshot until it has the last one. */
  void serve() throws IOException {
    journal.rewind();
    for (Link<Message> link : links) {
      link.send(Message.START, peers ? 1 : 0);
    }
    sendFirstState();
    while (!journal.isFinished()) {
      Message next = first.peek();
      if (next == Message.SNAPSHOT) {
        snapshot();
      } else if (next == Message.VALIDATION
          && assignment.validatesAfter(journal.history().batches())) {
        validate();
      } else if (next == Message.GRADIENT && !buckets.isEmpty()) {
        for (GradientLayout.Bucket range : buckets) {
          sumGradients(range.to() - range.from());
        }
      } else if (next == Message.GATHER) {
        gather();
      } else if (next == Message.ROWS && !tables.isEmpty()) {
        sumRows();
      } else if (journal.history().batches() < schedule.batches()) {
        mergeReports();
        journal.add(report, assignment);
      } else {
        throw new IOException("got " + next + " after the last batch");
      }
    }
    for (Link<Message> link : links) {
      link.flush();
    }
  }

  /** Peers get a slice each and gather the rest, so that the driver sends the state only once. */
  private void sendFirstState() throws IOException {
    int size = links.size();
    journal
        .latest()
        .state()
        .forEachPiece(
            (at, piece, count) -> {
              for (int rank = 0; rank < size; rank++) {
                int from = peers ? Collective.sliceStart(count, rank, size) : 0;
                int to = peers ? Collective.sliceStart(count, rank + 1, size) : count;
                links.get(rank).send(Message.STATE, FLOAT32, piece, from, to);
              }
            });
  }

  private void mergeReports() throws IOException {
    Arrays.fill(report, 0);
    for (Link<Message> link : links) {
      link.receive(Message.REPORT, FLOAT32, nextReport, 0, nextReport.length);
      assignment.task().blueprint().report().merge(report, nextReport);
    }
    answer(Message.REPORT, FLOAT32, report, report.length);
  }

  private void sumGradients(int count) throws IOException {
    first.receive(Message.GRADIENT, format, bucket, 0, count);
    for (Link<Message> link : links.subList(1, links.size())) {
      link.receive(Message.GRADIENT, format, nextBucket, 0, count);
      for (int i = 0; i < count; i++) {
        bucket[i] += nextBucket[i];
      }
    }
    answer(Message.GRADIENT, format, bucket, count);
  }

  private void sumRows() throws IOException {
    List<SparseRows> total = List.of();
    for (Link<Message> link : links) {
      total = SparseRows.sum(total, link.receiveRows(Message.ROWS, format, tables));
    }
    for (Link<Message> link : links) {
      link.sendRows(Message.ROWS, format, total);
    }
  }

  private void gather() throws IOException {
    List<float[]> parts = new ArrayList<>();
    for (Link<Message> link : links) {
      parts.add(link.receiveCounted(Message.GATHER));
    }
    for (Link<Message> link : links) {
      for (float[] part : parts) {
        link.sendCounted(Message.GATHER, part);
      }
    }
  }

  private void answer(Message kind, WireFormat sent, float[] total, int count) throws IOException {
    // A lone worker has the total already, and waits for no answer.
    if (links.size() > 1) {
      for (Link<Message> link : links) {
        link.send(kind, sent, total, 0, count);
      }
    }
  }

  private void validate() throws IOException {
    double[] sums = new double[requireNonNull(assignment.validation()).size()];
    for (Link<Message> link : links) {
      link.receiveAndAdd(Message.VALIDATION, sums);
    }
    boolean snapshot = journal.addValidation(sums, assignment);
    for (Link<Message> link : links) {
      link.send(
          journal.hasStopped() ? Message.STOP : snapshot ? Message.SNAPSHOT : Message.CONTINUE);
    }
  }

  /** Keeps worker 0's state, and gives it to any worker whose own has drifted from it. */
  private void snapshot() throws IOException {
    long[] checksums = new long[links.size()];
    Times spent = Times.NONE;
    for (int i = 0; i < checksums.length; i++) {
      long[] told = links.get(i).receive(Message.SNAPSHOT, 4);
      if (told[0] != journal.history().batches()) {
        throw new IOException(
            "worker %d has done %d batches; expected %d"
                .formatted(i, told[0], journal.history().batches()));
      }
      checksums[i] = told[1];
      spent = spent.plus(new Times(told[2], told[3], 0));
    }
    journal.keep(States.arriving(first, journal.latest().state().size()), spent);
    journal.checkpoint();
    for (int i = 0; i < checksums.length; i++) {
      if (checksums[i] == checksums[0]) {
        links.get(i).send(Message.CONTINUE);
      } else {
        links.get(i).send(Message.ADOPT);
        States.send(links.get(i), journal.latest().state());
      }
    }
  }
}
