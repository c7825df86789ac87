package tfsmith;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * Hadoop's own mini-cluster. It prints the addresses that it was given as NAME=VALUE lines, then
 * "ready", and stops when its standard input closes.
 *
 * <p>Usage: DevCluster SETTINGS.xml DATA_FOLDER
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
  public static final class QuickLocalFiles extends LocalFileSystem {
    public QuickLocalFiles() {
      super(
          new RawLocalFileSystem() {
            @Override
            public void setPermission(Path path, FsPermission permission) throws IOException {
              String mode = new FsPermission((short) (permission.toShort() & 0777)).toString();
              Files.setPosixFilePermissions(
                  pathToFile(path).toPath(), PosixFilePermissions.fromString(mode));
            }
          });
    }
  }

  public static void main(String[] args) {
    try {
      serve(args[0], new File(args[1]));
    } catch (Throwable error) {
      error.printStackTrace();
      System.exit(1); // Hadoop's threads would keep a half-started cluster alive.
    }
    System.exit(0);
  }

  private static void serve(String settings, File data) throws Exception {
    Configuration conf = new YarnConfiguration();
    conf.addResource(new Path(settings));
    conf.set("fs.file.impl", QuickLocalFiles.class.getName());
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
