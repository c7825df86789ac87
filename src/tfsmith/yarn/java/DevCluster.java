package tfsmith;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.attribute.PosixFilePermissions;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FilterFs;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.local.LocalFs;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * Hadoop's own mini-cluster. It prints the addresses that it was given as NAME=VALUE lines, then
 * "ready", and stops when its standard input closes.
 *
 * <p>Usage: DevCluster DATA_FOLDER, with core-site.xml and yarn-site.xml on the class path
 */
public final class DevCluster {
  private static final long START_MILLIS = 300_000;
  private static final String[] ADDRESSES = {
    "fs.defaultFS",
    YarnConfiguration.RM_ADDRESS,
    YarnConfiguration.RM_SCHEDULER_ADDRESS,
    YarnConfiguration.RM_WEBAPP_ADDRESS,
  };

  /**
   * Maven's Hadoop has no native library, and without it starts chmod once for each of the many
   * thousand files of an environment that a node unpacks.
   */
  public static final class QuickLocalFiles extends FilterFs {
    public QuickLocalFiles(URI uri, Configuration conf) throws IOException, URISyntaxException {
      super(createFileSystem(uri, withOrdinaryFiles()));
    }

    private static Configuration withOrdinaryFiles() {
      Configuration conf = new Configuration(false);
      conf.set("fs.AbstractFileSystem.file.impl", LocalFs.class.getName());
      return conf;
    }

    @Override
    public void setPermission(Path path, FsPermission permission) throws IOException {
      String mode = new FsPermission((short) (permission.toShort() & 0777)).toString();
      Files.setPosixFilePermissions(
          Paths.get(path.toUri().getPath()), PosixFilePermissions.fromString(mode));
    }
  }

  public static void main(String[] args) {
    try {
      serve(new File(args[0]));
    } catch (Throwable error) {
      error.printStackTrace();
      System.exit(1); // Hadoop's threads would keep a half-started cluster alive.
    }
    System.exit(0);
  }

  private static void serve(File data) throws Exception {
    Configuration conf = new YarnConfiguration();
    conf.set(MiniDFSCluster.HDFS_MINIDFS_BASEDIR, new File(data, "hdfs").getPath());
    try (MiniDFSCluster hdfs = new MiniDFSCluster.Builder(conf).build();
        MiniYARNCluster yarn = new MiniYARNCluster("yarn", 1, 1, 1)) {
      conf.set("fs.defaultFS", hdfs.getURI().toString());
      yarn.init(conf);
      yarn.start();
      if (!yarn.waitForNodeManagersToConnect(START_MILLIS)) {
        throw new IOException("the NodeManager did not reach the ResourceManager");
      }
      for (String name : ADDRESSES) {
        System.out.println(name + "=" + yarn.getConfig().get(name));
      }
      System.out.println("ready");
      while (System.in.read() != -1) {}
    }
  }
}
