import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;

/** Hive Metastore 2.3, on the port that is its argument. */
public final class Hive2 {
  private Hive2() {}

  public static void main(String[] arguments) throws Exception {
    System.setProperty("datanucleus.connectionPoolingType", "DBCP");
    HiveConf settings = Metastore.configure(HiveConf::new);
    TxnDbUtil.prepDb(settings);
    var handler = new HiveMetaStore.HMSHandler("metastore", settings, false);
    Metastore.serve(RetryingHMSHandler.getProxy(settings, handler, false), arguments[0]);
  }
}
