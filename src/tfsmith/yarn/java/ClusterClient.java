package tfsmith;

import java.io.IOException;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.client.cli.LogsCLI;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * What skein cannot do, run on the user's own Hadoop. Answers are NAME=VALUE lines.
 *
 * <p>Usage: survey NAME | upload NAME FILE | logs APPLICATION FOLDER
 */
public final class ClusterClient {
  private static final String STORE = ".tfsmith/environments";

  public static void main(String[] args) throws Exception {
    Configuration conf = impatient(new YarnConfiguration());
    String principal = System.getenv("TFSMITH_PRINCIPAL");
    if (principal != null) {
      UserGroupInformation.loginUserFromKeytab(principal, System.getenv("TFSMITH_KEYTAB"));
    }
    switch (args[0]) {
      case "survey":
        survey(conf, args[1]);
        break;
      case "upload":
        upload(conf, args[1], args[2]);
        break;
      case "logs":
        LogsCLI.main(new String[] {"-applicationId", args[1], "-out", args[2]});
        break;
      default:
        throw new IllegalArgumentException(args[0]);
    }
  }

  /** Hadoop's clients wait a quarter of an hour for a ResourceManager that is not there. */
  private static Configuration impatient(Configuration conf) {
    conf.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, 5000);
    conf.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, 1000);
    conf.setInt("ipc.client.connect.max.retries", 0);
    conf.setInt("ipc.client.connect.max.retries.on.timeouts", 0);
    return conf;
  }

  /** The largest container that the cluster grants, and whether an archive is there already. */
  private static void survey(Configuration conf, String name) throws IOException, YarnException {
    try (YarnClient yarn = YarnClient.createYarnClient()) {
      yarn.init(conf);
      yarn.start();
      // This only draws a number. No application exists until one is submitted.
      Resource largest =
          yarn.createApplication().getNewApplicationResponse().getMaximumResourceCapability();
      System.out.println("memory=" + memoryOf(largest));
      System.out.println("cores=" + largest.getVirtualCores());
      System.out.println("gpus=" + gpusOf(largest));
    }
    FileSystem files = FileSystem.get(conf);
    Path archive = new Path(store(files), name);
    System.out.println("archive=" + archive);
    System.out.println("uploaded=" + files.exists(archive));
  }

  private static void upload(Configuration conf, String name, String local) throws IOException {
    FileSystem files = FileSystem.get(conf);
    FileSystem.mkdirs(files, store(files), new FsPermission((short) 0700));
    Path archive = new Path(store(files), name);
    Path partial = archive.suffix("." + UUID.randomUUID());
    files.deleteOnExit(partial);
    files.copyFromLocalFile(new Path("file", null, local), partial);
    // The rename fails if another submission got there first, which is just as good.
    if (!files.rename(partial, archive) && !files.exists(archive)) {
      throw new IOException("cannot rename " + partial + " to " + archive);
    }
  }

  private static Path store(FileSystem files) {
    return new Path(files.getHomeDirectory(), STORE);
  }

  @SuppressWarnings("deprecation") // Its successor came with Hadoop 2.8.
  private static int memoryOf(Resource resource) {
    return resource.getMemory();
  }

  private static long gpusOf(Resource resource) {
    try {
      return resource.getResourceValue("yarn.io/gpu");
    } catch (RuntimeException | NoSuchMethodError unknownToThisCluster) {
      return 0;
    }
  }
}
