import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;

/** Hive Metastore 3.1, on the port that is its argument. */
public final class Hive3 {
  private Hive3() {}

  public static void main(String[] arguments) throws Exception {
    Configuration settings = Metastore.configure(MetastoreConf::newMetastoreConf);
    TxnDbUtil.prepDb(settings);
    var handler = new HiveMetaStore.HMSHandler("metastore", settings, false);
    Metastore.serve(RetryingHMSHandler.getProxy(settings, handler, false), arguments[0]);
  }
}
