import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;

public class Main {
    public static void main(String[] args) throws Exception {
        Files.delete(Files.createTempFile("example", null));
        InetAddress localhost = InetAddress.getByName("localhost");
        try (ServerSocket server = new ServerSocket(0, 1, localhost);
                Socket client = new Socket(localhost, server.getLocalPort())) {
            client.getOutputStream().write(42);
            System.out.println("received " + server.accept().getInputStream().read());
        }
        Process child = new ProcessBuilder("echo", "hello").start();
        System.out.print("child said " + new String(child.getInputStream().readAllBytes()));
    }
}
