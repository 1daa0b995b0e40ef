package serac.interop;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.rest.RESTCatalog;

/**
 * Appends one row with each snapshot, and prints the count after each thousand.
 *
 * <p>Its arguments are the table, the number of snapshots, how many go into one commit, and a
 * Parquet file whose one id is spelled {@code ROW-ID-8}. Each row's file is a copy of that.
 */
final class Appends {
  private Appends() {}

  public static void main(String[] args) throws IOException {
    int snapshots = Integer.parseInt(args[1]);
    int perCommit = Integer.parseInt(args[2]);
    byte[] template = Files.readAllBytes(Path.of(args[3]));
    try (RESTCatalog catalog = Tables.connect(Map.of())) {
      Table table = catalog.loadTable(Tables.named(args[0]));
      for (int id = 0; id < snapshots; ) {
        if (perCommit == 1) {
          // As a streaming writer does, which leaves its manifests for others to merge.
          table.newFastAppend().appendFile(write(table, template, id++)).commit();
        } else {
          Transaction transaction = table.newTransaction();
          for (int n = 0; n < perCommit; n++) {
            transaction.newAppend().appendFile(write(table, template, id++)).commit();
          }
          transaction.commitTransaction();
        }
        if (id % 1000 == 0) {
          System.out.println(id);
        }
      }
    }
  }

  private static DataFile write(Table table, byte[] template, long id) throws IOException {
    int at = new String(template, StandardCharsets.ISO_8859_1).indexOf("ROW-ID-8");
    ByteBuffer file = ByteBuffer.wrap(template.clone()).order(ByteOrder.LITTLE_ENDIAN);
    String path = table.location() + "/data/" + id + ".parquet";
    Tables.write(table.io(), path, file.putLong(at, id).array());
    return DataFiles.builder(table.spec())
        .withPath(path)
        .withFileSizeInBytes(template.length)
        .withRecordCount(1)
        .build();
  }
}
