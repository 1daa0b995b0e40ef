package serac.interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;

/**
 * Runs Flink SQL for the Python cases, with the settings that are given as {@code KEY=VALUE}. {@code
 * python/sql_shell.py} describes the protocol.
 */
public final class FlinkShell {
  private static final String LOOPBACK = "127.0.0.1";

  private FlinkShell() {}

  public static void main(String[] args) throws Exception {
    PrintStream replies = new PrintStream(System.out, true, UTF_8);
    System.setOut(System.err);
    Configuration settings =
        Configuration.fromMap(
            Map.of(
                "execution.runtime-mode", "batch",
                "parallelism.default", "1",
                "restart-strategy.type", "none",
                "table.dml-sync", "true",
                "jobmanager.bind-host", LOOPBACK,
                "taskmanager.bind-host", LOOPBACK,
                "taskmanager.host", LOOPBACK,
                "rest.bind-address", LOOPBACK,
                "rest.address", LOOPBACK));
    for (String setting : args) {
      String[] pair = setting.split("=", 2);
      settings.setString(pair[0], pair[1]);
    }
    TableEnvironment flink = TableEnvironment.create(settings);

    ObjectMapper json = new ObjectMapper();
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      replies.println(json.writeValueAsString(run(flink, json.readValue(line, String.class))));
    }
    System.exit(0);
  }

  private static Map<String, Object> run(TableEnvironment flink, String sql) {
    try {
      List<List<Object>> rows = new ArrayList<>();
      // Not closed: that would try to cancel a job whose cluster has already gone.
      Iterator<Row> result = flink.executeSql(sql).collect();
      result.forEachRemaining(
          row -> rows.add(IntStream.range(0, row.getArity()).mapToObj(row::getField).toList()));
      return Map.of("rows", rows);
    } catch (Exception e) {
      return Map.of("error", ExceptionUtils.stringifyException(e));
    }
  }
}
