package cortado.ml.internal.fit;

import cortado.ml.internal.distributed.journal.Progress;
import cortado.ml.internal.fit.rows.FitRows;
import cortado.ml.internal.fit.rows.Split;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.Labels;
import cortado.ml.internal.model.Mapping;
import cortado.ml.internal.model.OutputColumns;
import cortado.ml.param.NeuralNetMappingParams;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import cortado.runtime.model.FineTuning;
import cortado.runtime.plan.Blueprint;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;

/** One fit of any net on its own losses. */
public final class NetFit {
  private NetFit() {}

  public static FitOutcome run(
      NeuralNetMappingParams stage,
      Dataset<?> data,
      @Nullable FittedNet initial,
      Consumer<Progress> listener) {
    var mapping = new Mapping(stage);
    var settings = FitSettings.forFit(stage, data, initial);
    TrainedNet net = settings.net();
    // A new head changes no input, so the old net says which columns are read.
    Blueprint scoring = mapping.scoring(net.spec());
    OutputColumns.adding(data.schema(), mapping.outputs(scoring));
    Function<Collection<String>, List<String>> columnsOf =
        names -> mapping.columns(data.schema(), scoring.graph(), names);
    List<String> columns = columnsOf.apply(Blueprints.inputsOfLosses(net.spec(), true));
    List<String> inputs =
        columnsOf.apply(scoring.inputs().keySet()).stream().filter(columns::contains).toList();
    FitRows table = FitRows.of(stage, data, columns, inputs.isEmpty() ? columns : inputs);
    if (!Split.isAskedFor(stage) && !stage.getNewHead()) {
      return fit(table, mapping, settings, net, listener);
    }
    return table.readOnce(
        stage,
        settings.seed(),
        Split.isAskedFor(stage)
            ? columnsOf.apply(Blueprints.inputsOfLosses(net.spec(), false))
            : List.of(),
        once -> fit(once, mapping, settings, net, listener));
  }

  private static FitOutcome fit(
      FitRows table,
      Mapping mapping,
      FitSettings settings,
      TrainedNet given,
      Consumer<Progress> listener) {
    NeuralNetMappingParams stage = mapping.stage();
    Dataset<?> data = table.data();
    TrainedNet net =
        stage.getNewHead()
            ? FineTuning.withNewHeads(
                given,
                null,
                (label, ignored) -> Labels.classCount(data, mapping.column(label), ignored))
            : given;
    Blueprint scoring = mapping.scoring(net.spec());
    Blueprint training = Blueprints.training(net.spec());
    Function<Blueprint, FitPlan.Phase> phase =
        planned ->
            new FitPlan.Phase(
                planned, (blueprint, field) -> mapping.reader(data.schema(), blueprint, field));
    NetSpec spec = net.spec();
    var plan =
        new FitPlan(
            net,
            phase.apply(training),
            () -> phase.apply(Blueprints.validation(spec)),
            scoring,
            null);

    return new PlannedFit(stage, settings, plan)
        .run(Split.of(stage, settings.seed(), table), listener);
  }
}
