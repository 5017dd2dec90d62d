package cortado.ml.training;

import cortado.ml.internals.Hardware;
import cortado.runtime.TrainingTask;
import java.io.Serializable;

/** What every worker of a fit is told. */
record Assignment(TrainingTask task, Schedule schedule, Hardware hardware, Teamwork teamwork)
    implements Serializable {}
